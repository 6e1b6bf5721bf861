FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH \
    tools/build /out "${VERSION:-$(git describe --tags --always 2>/dev/null || echo dev)}" -trimpath -buildvcs=false

# Certificate authorities and a user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV BELAY_CONFIG=/etc/belay/belay.yaml
EXPOSE 8080 9090
ENTRYPOINT ["/usr/local/bin/belay"]
CMD ["serve", "--ops-listen=:9090"]
