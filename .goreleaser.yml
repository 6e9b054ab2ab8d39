version: 2
project_name: terraform-provider-lakehouse

builds:
  - &portable
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ignore:
      - { goos: windows, goarch: arm64 }
  - <<: *portable
    id: command
    main: ./cmd/lakehouse
    binary: lakehouse
  # DuckDB is linked with cgo, so the sandbox is built for the releasing machine alone.
  # goreleaser takes no template for a target, so each possible host has an entry.
  - &sandbox
    id: sandbox_linux_amd64
    dir: sandbox
    binary: lakehouse-sandbox
    env: [CGO_ENABLED=1]
    flags: [-trimpath]
    ldflags: ["-s -w"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_amd64" }}'
  - <<: *sandbox
    id: sandbox_linux_arm64
    targets: [linux_arm64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_arm64" }}'
  - <<: *sandbox
    id: sandbox_darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_amd64" }}'
  - <<: *sandbox
    id: sandbox_darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_arm64" }}'

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  - id: command
    ids: [command]
    formats: [tar.gz]
    format_overrides: [{ goos: windows, formats: [zip] }]
    name_template: "lakehouse_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  - id: sandbox
    ids: [sandbox_linux_amd64, sandbox_linux_arm64, sandbox_darwin_amd64, sandbox_darwin_arm64]
    formats: [tar.gz]
    name_template: "lakehouse-sandbox_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  algorithm: sha256
  extra_files:
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

snapshot:
  # The CLIs install a pre-release only when it is pinned, so a snapshot takes a plain version.
  version_template: "{{ incpatch .Version }}"

release:
  extra_files:
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

changelog:
  disable: true
