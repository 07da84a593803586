# A default image for sandbox.image, with Go, Node.js, Python and a C compiler:
#
#   docker build -t drover-sandbox deploy/sandbox
#
# drover supplies the user, the entry point and the agent's program, so a
# project's own image needs nothing from this one but a shell and git.
ARG GO_VERSION=1.26
ARG NODE_VERSION=22

FROM golang:${GO_VERSION}-bookworm AS go

# Node.js is the base because Codex needs it, whatever the project's language.
FROM node:${NODE_VERSION}-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        build-essential ca-certificates curl git jq postgresql-client procps python3 python3-pip python3-venv ripgrep unzip \
    && rm -rf /var/lib/apt/lists/*
COPY --from=go /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH \
    LANG=C.UTF-8
