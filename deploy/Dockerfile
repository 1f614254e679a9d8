# The image for daemonset.yaml. In the checkout's top folder:
#   docker build -f deploy/Dockerfile -t stackweave:0.1.0 .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /source
WORKDIR /source
RUN make install DESTDIR=/stage && deploy/packages.sh build/stackweave >/stage/packages

FROM debian:12-slim
COPY --from=build /stage/packages /usr/local/share/stackweave/packages
RUN apt-get update \
    && xargs -a /usr/local/share/stackweave/packages apt-get install -y --no-install-recommends \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /stage/usr/local/bin/stackweave /usr/local/bin/stackweave
ENTRYPOINT ["/usr/local/bin/stackweave"]
