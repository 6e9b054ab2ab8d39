# scripts/archives runs this, and adds the sandbox.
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

checksum:
  ids: [provider]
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
  version_template: "{{ .Env.VERSION }}"

# The release workflow uploads these files together with the sandbox's.
release:
  disable: true

changelog:
  disable: true
