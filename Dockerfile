FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked

# Root certificates are built into the binary, so the image needs no package.
FROM debian:bookworm-slim
COPY --from=build /src/target/dist/teamgate /usr/local/bin/
RUN useradd --uid 10001 --home-dir /data teamgate \
    && install -d -o teamgate -m 700 /data \
    && mkdir /etc/teamgate \
    && printf 'data_dir = "/data"\n\n[http]\nlisten = "0.0.0.0:8000"\n' > /etc/teamgate/config.toml
ENV TEAMGATE_CONFIG=/etc/teamgate/config.toml
USER teamgate
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["teamgate"]
