# A first build: `kas build`, or `kas build --target peerlane-bringup-image`. See docs/yocto.md.
header:
  version: 14

machine: t1040rdb-64b
distro: nodistro
target: peerlane-image

repos:
  bitbake:
    url: https://git.openembedded.org/bitbake
    branch: "2.18"
    layers:
      .: disabled
  openembedded-core:
    url: https://git.openembedded.org/openembedded-core
    branch: wrynose
    layers:
      meta:
  peerlane:
    layers:
      bsp-layer:
      yocto:

local_conf_header:
  peerlane: |
    require conf/templates/peerlane/local.conf.sample
