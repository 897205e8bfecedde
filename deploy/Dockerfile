# From the repository's root:
#   docker build --file deploy/Dockerfile --tag example.com/pandu:0.1.0 .
# No test builds this image.
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -o /pandu ./cmd/pandu

FROM alpine:3.22
# ssh refuses a user with no passwd entry. tini reaps the helpers that git leaves behind.
RUN apk add --no-cache ca-certificates git openssh-client tini \
 && adduser -D -H -h /tmp -u 65532 pandu
COPY --from=build /pandu /usr/local/bin/pandu
USER 65532:65532
ENTRYPOINT ["/sbin/tini", "--", "pandu"]
