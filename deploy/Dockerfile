# drover with git, bubblewrap, Claude Code and Codex:
#
#   docker build -f deploy/Dockerfile -t drover .
#
# Under the docker sandbox, gates use sandbox.image's toolchain. Under bubblewrap they
# use this image's, so pass --build-arg BASE= a Debian image with npm and your toolchain.
ARG BASE=node:22-bookworm-slim

FROM golang:1.26-bookworm AS build
ARG VERSION=dev
WORKDIR /src
COPY . .
# Static, because each sandbox runs this binary inside an image of any kind.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -ldflags="-s -w -X main.version=${VERSION}" -o /drover ./cmd/drover

FROM ${BASE}
ARG AGENTS="@anthropic-ai/claude-code @openai/codex"
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && npm install --global ${AGENTS} \
    && npm cache clean --force \
    && useradd --uid 10001 --user-group --create-home --home-dir /home/worker drover \
    && install -d -o drover -g drover -m 700 /data /artifacts
COPY --from=build /drover /usr/local/bin/drover
USER 10001:10001
ENV DROVER_CONFIG=/etc/drover/drover.yaml
EXPOSE 8420
# tini reaps what git leaves behind, and passes TERM and HUP on.
ENTRYPOINT ["tini", "--", "drover"]
CMD ["serve"]
