# Build from the repository's top folder: docker build -f docker/Dockerfile -t waybill .
# The image holds no PostgreSQL server, so it needs WAYBILL_DATABASE_URL.
FROM golang:1.27-alpine AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /waybill .

FROM alpine:3.22
RUN apk add --no-cache ca-certificates tzdata \
    && adduser -D -u 65532 waybill \
    && install -d -o waybill -g waybill /data
COPY --from=build /waybill /usr/local/bin/waybill
USER 65532:65532
# A folder that works for whichever user the container is told to run as.
ENV WAYBILL_HOME=/tmp/waybill
WORKDIR /data
EXPOSE 9090
ENTRYPOINT ["waybill"]
CMD ["worker", "--listen", ":9090"]
