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
    commit: fae9db3168dbff1b8c76fe9c6726a9687ff97514
    layers:
      .: disabled
  openembedded-core:
    url: https://git.openembedded.org/openembedded-core
    branch: wrynose
    commit: ef022bf82d79015802309d14c28b13373ebe53f5
    layers:
      meta:
  peerlane:
    layers:
      bsp-layer:
      yocto:

local_conf_header:
  peerlane: |
    INIT_MANAGER ?= "systemd"
    require conf/peerlane-headless.conf
