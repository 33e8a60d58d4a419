# A channel of format 2, as macgpu 0.1 wrote it. Every later release must read it: never edit this file.
#
# The JSON is wrapped, and the page is cut down to its title. The test makes the packages, and puts their
# figures where a text has ${NAME_size}, ${NAME_md5} or ${NAME_sha256}. The file of `gone` has been pruned.

packages:
  app: {name: app, depends: [six]}
  old: {name: old, subdir: noarch, suffix: .tar.bz2}
  gone: {name: gone, folder: ../pruned}
  six: {name: six, subdir: noarch, noarch: generic, folder: frozen/noarch}
  six0: {name: six, version: '0.9', subdir: noarch, noarch: generic, folder: frozen/noarch}

files:
  .macgpu/lock: ""
  environments/lab.explicit.txt: |
    # Written by `macgpu freeze`. Use it from the top of the channel's folder:
    #   conda create --name NAME --file environments/lab.explicit.txt
    # platform: osx-64
    @EXPLICIT
    ./frozen/noarch/six-1.0-0.conda#${six_md5}
    ./osx-64/app-1.0-0.conda#${app_md5}
  environments/lab.lock.yml: |
    # Every package of lab.yml, for macOS 10.13. Written by `macgpu freeze`.
    # Tell conda where the macgpu channel is first, or the name means a channel on conda's public host.
    name: "lab"
    channels:
      - macgpu
      - macgpu/frozen
      - nodefaults
    dependencies:
      - app=1.0=0
      - six=1.0=0
  environments/lab.yml: |
    # What lab.lock.yml was solved from. Written by `macgpu freeze`.
    # Tell conda where the macgpu channel is first, or the name means a channel on conda's public host.
    name: "lab"
    channels:
      - macgpu
      - conda-forge
      - nodefaults
    dependencies:
      - "app"
  frozen/noarch/repodata.json: |
    {"info":{"subdir":"noarch"},"packages":{},"packages.conda":{"six-0.9-0.conda":{"build":"0",
     "build_number":0,"depends":[],"md5":"${six0_md5}","name":"six","noarch":"generic",
     "sha256":"${six0_sha256}","size":${six0_size},"subdir":"noarch","version":"0.9"},
     "six-1.0-0.conda":{"build":"0","build_number":0,"depends":[],"md5":"${six_md5}","name":"six",
     "noarch":"generic","sha256":"${six_sha256}","size":${six_size},"subdir":"noarch","version":"1.0"}},
     "removed":[],"repodata_version":1}
  frozen/osx-64/repodata.json: |
    {"info":{"subdir":"osx-64"},"packages":{},"packages.conda":{},"removed":[],"repodata_version":1}
  index.html: |
    <title>macgpu: a conda channel</title>
  macgpu-channel.json: |
    {"version":2,"page":"bcce8bae3d4ae23ff3b0d768b2681d5ed68cd252fe796ff9d899aeb053a2cac6",
     "extras":{"environments/lab.yml":"e386c7701a536e59fe6a330a3e8c96deb28dcb2e21a944cb610a3dcb99880a67"},
     "packages":{"osx-64/app-1.0-0.conda":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":null,"patches":[{"key":"depends","name":"six",
     "specs":["six <2"],"reason":"Needs the old API"}],"smoke_results":[{"gpu":"GeForce GT 750M",
     "macos":"10.13.6","macos_build":"17G14042","date":"2026-01-05","passed":true,"failed_check":""}],
     "record":{"build":"0","build_number":0,"depends":["six"],"md5":"${app_md5}","name":"app",
     "sha256":"${app_sha256}","size":${app_size},"subdir":"osx-64","version":"1.0"}},
     "osx-64/gone-1.0-0.conda":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":"Superseded","pruned":true,
     "record":{"build":"0","build_number":0,"depends":[],"md5":"${gone_md5}","name":"gone",
     "sha256":"${gone_sha256}","size":${gone_size},"subdir":"osx-64","version":"1.0"}},
     "noarch/old-1.0-0.tar.bz2":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":"Crashes at import","record":{"build":"0",
     "build_number":0,"depends":[],"md5":"${old_md5}","name":"old","sha256":"${old_sha256}",
     "size":${old_size},"subdir":"noarch","version":"1.0"}}},
     "frozen":{"frozen/noarch/six-0.9-0.conda":{"record":{"build":"0","build_number":0,"depends":[],
     "md5":"${six0_md5}","name":"six","noarch":"generic","sha256":"${six0_sha256}","size":${six0_size},
     "subdir":"noarch","version":"0.9"}},"frozen/noarch/six-1.0-0.conda":{"record":{"build":"0",
     "build_number":0,"depends":[],"md5":"${six_md5}","name":"six","noarch":"generic",
     "sha256":"${six_sha256}","size":${six_size},"subdir":"noarch","version":"1.0"}}},
     "locks":{"lab":{"environment":"lab","specs":["app"],"packages":["frozen/noarch/six-1.0-0.conda",
     "osx-64/app-1.0-0.conda"]}},"micromamba":"","history":{"lock of lab":["e6f59957200f"]}}
  noarch/repodata.json: |
    {"info":{"subdir":"noarch"},"packages":{},"packages.conda":{},"removed":["old-1.0-0.tar.bz2"],
     "repodata_version":1}
  osx-64/repodata.json: |
    {"info":{"subdir":"osx-64"},"packages":{},"packages.conda":{"app-1.0-0.conda":{"build":"0",
     "build_number":0,"depends":["six <2"],"md5":"${app_md5}","name":"app","sha256":"${app_sha256}",
     "size":${app_size},"subdir":"osx-64","version":"1.0"}},"removed":["gone-1.0-0.conda"],
     "repodata_version":1}

# What `macgpu prune` adds to that folder if it is killed just after it has written its journal.
interrupted:
  .macgpu/staging/0.new: |
    {"version":2,"page":"bcce8bae3d4ae23ff3b0d768b2681d5ed68cd252fe796ff9d899aeb053a2cac6",
     "extras":{"environments/lab.yml":"e386c7701a536e59fe6a330a3e8c96deb28dcb2e21a944cb610a3dcb99880a67"},
     "packages":{"osx-64/app-1.0-0.conda":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":null,"patches":[{"key":"depends","name":"six",
     "specs":["six <2"],"reason":"Needs the old API"}],"smoke_results":[{"gpu":"GeForce GT 750M",
     "macos":"10.13.6","macos_build":"17G14042","date":"2026-01-05","passed":true,"failed_check":""}],
     "record":{"build":"0","build_number":0,"depends":["six"],"md5":"${app_md5}","name":"app",
     "sha256":"${app_sha256}","size":${app_size},"subdir":"osx-64","version":"1.0"}},
     "osx-64/gone-1.0-0.conda":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":"Superseded","pruned":true,
     "record":{"build":"0","build_number":0,"depends":[],"md5":"${gone_md5}","name":"gone",
     "sha256":"${gone_sha256}","size":${gone_size},"subdir":"osx-64","version":"1.0"}},
     "noarch/old-1.0-0.tar.bz2":{"stack":null,"gpus":"","audit":"passed","tested_on_mac":false,
     "fingerprint":null,"holds_cudnn":false,"yank_reason":"Crashes at import","pruned":true,
     "record":{"build":"0","build_number":0,"depends":[],"md5":"${old_md5}","name":"old",
     "sha256":"${old_sha256}","size":${old_size},"subdir":"noarch","version":"1.0"}}},
     "frozen":{"frozen/noarch/six-0.9-0.conda":{"pruned":true,"record":{"build":"0","build_number":0,
     "depends":[],"md5":"${six0_md5}","name":"six","noarch":"generic","sha256":"${six0_sha256}",
     "size":${six0_size},"subdir":"noarch","version":"0.9"}},
     "frozen/noarch/six-1.0-0.conda":{"record":{"build":"0","build_number":0,"depends":[],
     "md5":"${six_md5}","name":"six","noarch":"generic","sha256":"${six_sha256}","size":${six_size},
     "subdir":"noarch","version":"1.0"}}},"locks":{"lab":{"environment":"lab","specs":["app"],
     "packages":["frozen/noarch/six-1.0-0.conda","osx-64/app-1.0-0.conda"]}},"micromamba":"",
     "history":{"lock of lab":["e6f59957200f"]}}
  .macgpu/staging/1.new: |
    {"info":{"subdir":"noarch"},"packages":{},"packages.conda":{"six-1.0-0.conda":{"build":"0",
     "build_number":0,"depends":[],"md5":"${six_md5}","name":"six","noarch":"generic",
     "sha256":"${six_sha256}","size":${six_size},"subdir":"noarch","version":"1.0"}},
     "removed":["six-0.9-0.conda"],"repodata_version":1}
  .macgpu/staging/journal.json: |
    {"version": 2, "moves": [["0.new", "macgpu-channel.json"], ["1.new", "frozen/noarch/repodata.json"]],
     "deletions": ["frozen/noarch/six-0.9-0.conda", "noarch/old-1.0-0.tar.bz2"]}
