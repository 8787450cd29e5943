"""The jobs around the gate, one package a command. Each builds on the stages, and no stage on them."""
