# GitHub builds this in every job that uses an unreleased version of the Action, so the build must be short.
ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

COPY requirements/image.txt requirements/runtime.txt scripts/*_in_image.* /action/setup/
RUN bash /action/setup/install_in_image.sh

COPY entrypoint.py /action/
COPY runner /action/runner
# A release's image starts many times, so it holds bytecode. One that is built for a single job does not:
# its run compiles what it needs, which is little when no prompt changed.
ARG BYTECODE=no
RUN if [ "$BYTECODE" = yes ]; then python -I /action/setup/compile_in_image.py; fi

# GitHub needs root and sets the working folder itself, so there is no USER and no WORKDIR.
# -I keeps the workspace, PYTHONPATH and the home folder off the module path.
ENTRYPOINT ["python", "-I", "/action/entrypoint.py"]
