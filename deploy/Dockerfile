# The migrator alone, without `rehearse`. From the repository's root:
#     docker build --file deploy/Dockerfile --tag cutover .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --no-default-features --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/cutover /usr/local/bin/cutover
USER 65534:65534
ENTRYPOINT ["cutover"]
