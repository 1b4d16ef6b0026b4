version: v2
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-grpc-gateway
    out: proto
    strategy: all
    opt:
      - paths=source_relative
      - grpc_api_configuration=proto/bitflow/v1/gateway.http.yaml
  - local: protoc-gen-openapiv2
    out: proto
    strategy: all
    exclude_types: [bitflow.cassandra.v1, bitflow.ndb.v1]
    opt:
      - grpc_api_configuration=proto/bitflow/v1/gateway.http.yaml
      - openapi_configuration=proto/bitflow/v1/gateway.openapi.yaml
      - allow_merge=true
      - merge_file_name=bitflow/v1/gateway
