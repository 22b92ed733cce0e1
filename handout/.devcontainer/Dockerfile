# Linux with the lab's tools, for working on a Mac or on Windows.
FROM ubuntu:24.04

RUN apt-get update && apt-get install -y --no-install-recommends \
    @PACKAGES@ gdb clangd git ca-certificates less && rm -rf /var/lib/apt/lists/*
