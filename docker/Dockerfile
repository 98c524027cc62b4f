# From the repository's root: docker build --file docker/Dockerfile --tag linserve .

# Any Debian 12 image with micromamba on its PATH.
ARG BASE=mambaorg/micromamba:debian12-slim

FROM ${BASE} AS build
USER root
WORKDIR /source
COPY scripts/install-packages scripts/packages.txt scripts/
RUN scripts/install-packages build
# Debian 12's gRPC has known remote denial-of-service faults, so this one is conda-forge's.
RUN micromamba create --quiet --yes --root-prefix /opt/mamba --prefix /opt/grpc \
      --channel conda-forge --ssl-verify /etc/ssl/certs/ca-certificates.crt "libgrpc=1.83"
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY cmake cmake
COPY proto proto
COPY io io
COPY core core
COPY files files
COPY server server
COPY client/charts client/charts
COPY client/cli client/cli
COPY client/console client/console
COPY client/dossier client/dossier
COPY bench/CMakeLists.txt bench/*.cc bench/
RUN cmake --preset release -DLINSERVE_BUILD_TESTS=OFF -DCMAKE_PREFIX_PATH=/opt/grpc \
      -DCMAKE_EXE_LINKER_FLAGS="-L/opt/grpc/lib -Wl,-rpath,/opt/grpc/lib" \
 && cmake --build --preset release --parallel "$(nproc)" --target linserve linserve-server
COPY docker/assemble-root docker/
RUN docker/assemble-root /root-image && mkdir /empty

FROM scratch
COPY --from=build /root-image/ /
COPY --from=build --chown=65532:65532 /empty /data
ENV PATH=/usr/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=/etc/ssl/certs/ca-certificates.crt \
    LINSERVE_LISTEN=0.0.0.0:50051 \
    LINSERVE_DATA_DIR=/data \
    LINSERVE_DEFAULT_TOKENS=/data/tokens \
    LINSERVE_HEALTH_SOCKET=/dev/shm/linserve-health
USER 65532:65532
VOLUME /data
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=6s CMD ["linserve-server", "--check-health"]
ENTRYPOINT ["linserve-server"]
