# From the repository's root: docker build -f examples/deploy/Dockerfile -t gaugebox:0.2.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && mkdir -p /empty/gaugebox

# The same Debian release as above, for its C library.
FROM debian:bookworm-slim
# For credentials with a keytab.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/gaugebox /usr/bin/gaugebox
COPY --from=build --chown=65532:65532 /empty/gaugebox /var/lib/gaugebox
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# This makes /var/lib/gaugebox the data directory, whatever the arguments.
ENV XDG_DATA_HOME=/var/lib
VOLUME /var/lib/gaugebox
EXPOSE 9780
ENTRYPOINT ["/usr/bin/gaugebox"]
CMD ["run", "--listen=:9780"]
