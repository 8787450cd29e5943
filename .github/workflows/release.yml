# Releases the version in runner/prompt_eval/__init__.py. A release's action.yml names a published image,
# so that users' jobs pull it and build nothing.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency: release

jobs:
  tests:
    if: github.ref_name == github.event.repository.default_branch
    uses: ./.github/workflows/tests.yml
    permissions:
      contents: read

  image:
    name: Publish the image (${{ matrix.runner }})
    needs: tests
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # pushes the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build and push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          tag=$(python3 scripts/release.py tag)
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$tag-$RUNNER_ARCH"
          docker build --build-arg BYTECODE=yes --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"

  release:
    name: Tag the release
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # pushes the tags
      packages: write # joins the two images under one name
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Point action.yml at the image, and move the tags
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          tag=$(python3 scripts/release.py tag)
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-X64" "$image-ARM64"
          digest=$(docker buildx imagetools inspect "$image" --format '{{json .Manifest}}' | jq --raw-output .digest)
          # Users pull without logging in. If this fails, make the package public and run the job again.
          docker logout ghcr.io
          docker pull "$image@$digest"
          python3 scripts/release.py publish "$image@$digest"
          gh release create "$tag" --verify-tag --generate-notes
