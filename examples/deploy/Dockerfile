# From the repository's root: docker build -f examples/deploy/Dockerfile -t gaugebox:0.2.0 .
# With `--build-arg BINARY=prebuilt`, the context is a directory that holds a built gaugebox.
ARG BINARY=compiled

FROM rust:1.95-bookworm AS compiled
WORKDIR /src
COPY . .
RUN cargo build --release --locked && install -D target/release/gaugebox /out/gaugebox

FROM scratch AS prebuilt
# Docker's older builder runs even a stage that is not used, so this names no file.
COPY . /out

# hadolint ignore=DL3006
FROM ${BINARY} AS binary

# The same Debian release as above, for its C library.
FROM debian:bookworm-slim
# Kerberos's library is for credentials with a keytab.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/lib/gaugebox
COPY --from=binary /out/gaugebox /usr/bin/gaugebox
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# This makes /var/lib/gaugebox the data directory, whatever the arguments.
ENV XDG_DATA_HOME=/var/lib
VOLUME /var/lib/gaugebox
EXPOSE 9780
ENTRYPOINT ["/usr/bin/gaugebox"]
CMD ["run", "--listen=:9780"]
