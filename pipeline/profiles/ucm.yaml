# The standard study on UC Merced Land Use (Yang and Newsam, 2010), downloaded and verified.
profile: ucm
generate: {}
download:
  ucm:
    url: https://hf.co/datasets/torchgeo/ucmerced/resolve/7c5ef3454d9b1cccfa7ccde0c01fc8f00a45909a/UCMerced_LandUse.zip
    sha256: 06c539ef28703a58fb07bd2837991ac7c48b813b00bb12ac197efd813a18daeb
ingest:
  ucm: {path: data/download/ucm}
airports: {}
scenario: {}
render: {}
