"""The model that needs no set-up: llama.cpp in a child process, which runs `worker` while `host` drives it."""
