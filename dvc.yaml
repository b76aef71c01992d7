# A stage has a module in pipeline/stages/, and an output folder, of its own name.
# Each lists all the code that it imports and all the params that it reads; a test holds it to that.
# Stages that gather others depend on their folder, and learn from params which files in it count.
stages:
  # Runs first, on any edit. Its output changes only with a library's version.
  check:
    cmd: python -m pipeline.stages check
    deps: [constraints.txt, pipeline, plugins]
    params:
      - params.yaml:
    outs: [
      data/check.json, data/plugins,
      # So that the folders which stages gather exist when a lane is switched off.
      data/ingest/.keep, data/split/.keep, data/attack/.keep, data/frames/.keep,
      reports/evaluate/.keep, reports/ensemble/.keep, reports/transfer/.keep,
      reports/adaptive/.keep, reports/detect/.keep, reports/assess/.keep, reports/combine/.keep,
      reports/evade/.keep, models/train/.keep, models/defend/.keep, models/curve/.keep,
      models/sim2real/.keep, models/ablation/.keep, models/translator/.keep,
      models/guarded/.keep, reports/own_classifier/.keep, reports/own_detector/.keep,
    ]

  generate:
    foreach: ${generate}
    do:
      cmd: python -m pipeline.stages generate ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/generate.py,
        pipeline/store, pipeline/render/__init__.py, pipeline/render/aerial.py,
        pipeline/render/sar.py,
        data/check.json,
      ]
      params: [image_px, "generate.${key}"]
      outs: ["data/generate/${key}.zip"]

  download:
    foreach: ${download}
    do:
      cmd: python -m pipeline.stages download ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/download.py,
        pipeline/store, pipeline/ingest/__init__.py, pipeline/ingest/archives.py,
        data/check.json,
      ]
      params: ["download.${key}"]
      outs: ["data/download/${key}"]

  ingest:
    foreach: ${ingest}
    do:
      cmd: python -m pipeline.stages ingest ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/ingest.py,
        pipeline/store, pipeline/ingest,
        data/check.json, "${item.path}",
      ]
      params: [image_px, "ingest.${key}"]
      outs: ["data/ingest/${key}"]

  split:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages split ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/split.py,
      pipeline/store, pipeline/ingest/__init__.py, pipeline/ingest/splits.py,
      data/check.json, "data/ingest/${item.dataset}",
    ]
    params: [split]
    outs: ["data/split/${item.dataset}/${item.seed}.parquet"]

  pretrained:
    foreach: ${train}
    do:
      cmd: python -m pipeline.stages pretrained ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/pretrained.py,
        pipeline/store, pipeline/recognition/__init__.py, pipeline/recognition/zoo.py,
        data/check.json,
      ]
      params: ["train.${key}.architecture", "train.${key}.pretrained"]
      outs: ["models/pretrained/${key}.safetensors"]

  train:
    matrix: {dataset: "${ingest}", seed: "${seeds}", model: "${train}"}
    cmd: python -m pipeline.stages train ${item.dataset} ${item.seed} ${item.model}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/train.py, pipeline/stages/pretrained.py, pipeline/stages/study.py,
      pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/training.py,
      pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/pretrained/${item.model}.safetensors",
    ]
    params: [device, "train.${item.model}"]
    outs: ["models/train/${item.dataset}/${item.seed}/${item.model}.safetensors"]

  evaluate:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages evaluate ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/evaluate.py, pipeline/stages/study.py,
      pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py, pipeline/metrics,
      pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, train, ensemble]
    outs: ["reports/evaluate/${item.dataset}/${item.seed}"]

  attack:
    matrix: {dataset: "${ingest}", seed: "${seeds}", victim: "${victims}", attack: "${attack}"}
    cmd: python -m pipeline.stages attack ${item.dataset} ${item.seed} ${item.victim} ${item.attack}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/attack.py, pipeline/stages/study.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}/${item.victim}.safetensors",
      "data/plugins/attack/${item.attack}",
    ]
    params: [device, "attack.${item.attack}"]
    outs: ["data/attack/${item.dataset}/${item.seed}/${item.victim}/${item.attack}"]

  ensemble:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages ensemble ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/ensemble.py, pipeline/stages/study.py,
      pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py, pipeline/metrics,
      pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
      "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, ensemble, victims, attack]
    outs: ["reports/ensemble/${item.dataset}/${item.seed}"]

  transfer:
    matrix: {dataset: "${ingest}", seed: "${seeds}", victim: "${victims}"}
    cmd: python -m pipeline.stages transfer ${item.dataset} ${item.seed} ${item.victim}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/transfer.py, pipeline/stages/attack.py, pipeline/stages/study.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, train, ensemble, transfer]
    outs: ["reports/transfer/${item.dataset}/${item.seed}/${item.victim}"]

  adaptive:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages adaptive ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/adaptive.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
      pipeline/stages/study.py, pipeline/stages/transfer.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}", "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, ensemble, victims, attack, adaptive, assess]
    outs: ["reports/adaptive/${item.dataset}/${item.seed}"]

  detect:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages detect ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/detect.py, pipeline/stages/study.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/detector.py,
      pipeline/defenses/ensemble.py, pipeline/defenses/layer_scores.py,
      pipeline/defenses/regression.py, pipeline/defenses/signals.py, pipeline/defenses/trials.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/features.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
      "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, victims, attack, detect]
    outs:
      - reports/detect/${item.dataset}/${item.seed}
      - models/detect/${item.dataset}/${item.seed}.safetensors

  defend:
    matrix: {dataset: "${ingest}", seed: "${seeds}", defense: "${defend}"}
    cmd: python -m pipeline.stages defend ${item.dataset} ${item.seed} ${item.defense}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/defend.py, pipeline/stages/study.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/defenses/robust_losses.py, pipeline/defenses/robust_training.py,
      pipeline/recognition, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, "defend.${item.defense}"]
    outs: ["models/defend/${item.dataset}/${item.seed}/${item.defense}"]

  assess:
    matrix: {dataset: "${ingest}", seed: "${seeds}", defense: "${defend}"}
    cmd: python -m pipeline.stages assess ${item.dataset} ${item.seed} ${item.defense}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/assess.py, pipeline/stages/attack.py, pipeline/stages/study.py,
      pipeline/stages/transfer.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/defend/${item.dataset}/${item.seed}/${item.defense}",
      "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, victims, attack, adaptive, assess]
    outs: ["reports/assess/${item.dataset}/${item.seed}/${item.defense}"]

  combine:
    matrix: {dataset: "${ingest}", seed: "${seeds}", defense: "${combine}"}
    cmd: python -m pipeline.stages combine ${item.dataset} ${item.seed} ${item.defense}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/combine.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
      pipeline/stages/study.py, pipeline/stages/transfer.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}", models/defend,
      "data/attack/${item.dataset}/${item.seed}", "data/plugins/combine/${item.defense}",
    ]
    params: [device, defend, "combine.${item.defense}", victims, attack, adaptive, assess]
    outs: ["reports/combine/${item.dataset}/${item.seed}/${item.defense}"]

  evade:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages evade ${item.dataset} ${item.seed}
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/evade.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
      pipeline/stages/detect.py, pipeline/stages/study.py, pipeline/stages/transfer.py,
      pipeline/attacks, pipeline/defenses, pipeline/metrics, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/features.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
      "models/detect/${item.dataset}/${item.seed}.safetensors",
      "data/attack/${item.dataset}/${item.seed}", data/plugins/evade,
    ]
    params: [device, ensemble, victims, attack, detect, assess, evade]
    outs: ["reports/evade/${item.dataset}/${item.seed}"]

  timing:
    cmd: python -m pipeline.stages timing
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/timing.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
      pipeline/stages/combine.py, pipeline/stages/study.py, pipeline/stages/transfer.py,
      pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
      pipeline/metrics, pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/ingest, data/split, models/train, models/defend, data/plugins/combine,
    ]
    params: [device, ingest, seeds, victims, ensemble, defend, combine]
    outs: [reports/timing]

  guarded:
    foreach: ${ingest}
    do:
      cmd: python -m pipeline.stages guarded ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/guarded.py, pipeline/stages/deployed.py, pipeline/stages/detect.py,
        pipeline/stages/study.py,
        pipeline/attacks, pipeline/defenses, pipeline/deploy/__init__.py,
        pipeline/deploy/onnx_files.py, pipeline/geometry, pipeline/landing/__init__.py,
        pipeline/landing/layers.py, pipeline/metrics, pipeline/onboard,
        pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
        pipeline/recognition/features.py, pipeline/recognition/precision.py,
        pipeline/recognition/zoo.py, pipeline/store,
        data/check.json, "data/ingest/${key}", "data/split/${key}/${seeds[0]}.parquet",
        "models/train/${key}/${seeds[0]}", "models/detect/${key}/${seeds[0]}.safetensors",
        "data/attack/${key}/${seeds[0]}", models/defend, reports/combine,
      ]
      params: [device, seeds, victims, attack, ensemble, defend, bundle]
      outs: ["models/guarded/${key}"]

  own_classifier:
    foreach: ${own_classifier}
    do:
      cmd: python -m pipeline.stages own_classifier ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/own_classifier.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
        pipeline/stages/study.py, pipeline/stages/transfer.py,
        pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
        pipeline/ingest/__init__.py, pipeline/ingest/archives.py, pipeline/ingest/decode.py,
        pipeline/ingest/fit.py, pipeline/ingest/layout.py, pipeline/ingest/mstar.py,
        pipeline/ingest/samples.py, pipeline/ingest/splits.py, pipeline/ingest/survey.py,
        pipeline/landing/__init__.py, pipeline/landing/yolo.py, pipeline/metrics,
        pipeline/onboard/__init__.py, pipeline/onboard/runtimes.py,
        pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
        pipeline/recognition/own.py, pipeline/recognition/precision.py, pipeline/recognition/zoo.py,
        pipeline/store,
        data/check.json, data/plugins/attack, "data/plugins/own_classifier/${key}", "${item.path}",
        "${item.test}",
      ]
      params: [device, attack, adaptive, assess, "own_classifier.${key}"]
      outs: ["reports/own_classifier/${key}"]

  airports:
    foreach: ${airports}
    do:
      cmd: python -m pipeline.stages airports ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/airports.py,
        pipeline/store, pipeline/geometry, pipeline/ingest/__init__.py,
        pipeline/ingest/runways/__init__.py, pipeline/ingest/runways/databases.py,
        data/check.json,
      ]
      params: ["airports.${key}"]
      outs: ["data/airports/${key}.json"]

  scenario:
    foreach: ${scenario}
    do:
      cmd: python -m pipeline.stages scenario ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/scenario.py,
        pipeline/store, pipeline/geometry, pipeline/ingest/__init__.py,
        pipeline/ingest/runways/__init__.py, pipeline/ingest/runways/databases.py,
        data/check.json, "${item.runways}",
      ]
      params: ["scenario.${key}"]
      outs: ["data/scenario/${key}.parquet"]

  ground:
    cmd: python -m pipeline.stages ground
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/ground.py,
      pipeline/store, pipeline/render/__init__.py, pipeline/render/landing/__init__.py,
      pipeline/render/landing/noise.py, pipeline/render/landing/tiles.py,
      data/check.json,
    ]
    params: [ground]
    outs: [data/ground]

  drape:
    foreach: ${drape}
    do:
      cmd: python -m pipeline.stages drape ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/drape.py, pipeline/stages/ground.py,
        pipeline/store, pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing,
        pipeline/ingest,
        data/check.json, data/ground, "${item.path}",
      ]
      params: ["drape.${key}"]
      outs: ["data/drape/${key}"]

  render:
    foreach: ${render}
    do:
      cmd: python -m pipeline.stages render ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/render.py, pipeline/stages/split.py,
        pipeline/store, pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing,
        pipeline/ingest/__init__.py, pipeline/ingest/splits.py,
        data/check.json, "data/scenario/${item.scenario}.parquet", "${item.ground}",
      ]
      params: [split, "render.${key}"]
      outs: ["data/frames/${key}"]

  footage:
    foreach: ${footage}
    do:
      cmd: python -m pipeline.stages footage ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/footage.py, pipeline/stages/split.py,
        pipeline/store, pipeline/geometry, pipeline/ingest,
        data/check.json, "${item.path}",
      ]
      params: [split, "footage.${key}"]
      outs: ["data/frames/${key}"]

  flights:
    foreach: ${flights}
    do:
      cmd: python -m pipeline.stages flights ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/flights.py, pipeline/stages/footage.py, pipeline/stages/split.py,
        pipeline/store, pipeline/geometry, pipeline/ingest,
        data/check.json, "${item.path}", "${item.runways}",
      ]
      params: [split, "flights.${key}"]
      outs: ["data/frames/${key}"]

  # With no training frames, the stages from here to `strategies` have nothing to do.
  pool:
    cmd: python -m pipeline.stages pool
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/pool.py,
      pipeline/store,
      data/check.json, data/frames,
    ]
    params: [render, footage, flights]
    outs: [data/pool/first, data/pool/added]

  trials:
    cmd: python -m pipeline.stages trials
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/trials.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      data/check.json, data/pool/first, data/ground,
    ]
    params: [trials]
    outs: [data/trials]

  backbone:
    cmd: python -m pipeline.stages backbone
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/backbone.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/yolo.py, pipeline/recognition/__init__.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first,
    ]
    params: [backbone]
    outs: [models/backbone]

  detector:
    cmd: python -m pipeline.stages detector
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/detector.py, pipeline/stages/landing.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
      pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
      pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first, models/backbone,
    ]
    params: [device, detector]
    outs: [models/detector]

  mix:
    cmd: python -m pipeline.stages mix
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/mix.py, pipeline/stages/landing.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
      pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
      pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first, data/pool/added, models/detector,
    ]
    params: [device, mix]
    outs: [models/mix]

  rustan:
    cmd: python -m pipeline.stages rustan
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/rustan.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/layers.py, pipeline/landing/rustan.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/detections.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py, pipeline/store,
      data/check.json, data/pool/first,
    ]
    params: [device, rustan]
    outs: [models/rustan]

  refiner:
    cmd: python -m pipeline.stages refiner
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/refiner.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/layers.py, pipeline/landing/refiner.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/detections.py,
      pipeline/onboard/looks.py, pipeline/onboard/refinement.py, pipeline/onboard/windows.py,
      pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/store,
      data/check.json, data/pool/first,
    ]
    params: [device, refiner]
    outs: [models/refiner]

  reader:
    cmd: python -m pipeline.stages reader
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/reader.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      data/check.json, data/pool/first,
    ]
    params: [device, reader]
    outs: [models/reader]

  pairs:
    cmd: python -m pipeline.stages pairs
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/pairs.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      pipeline/weather/__init__.py, pipeline/weather/wording.py,
      data/check.json, data/pool/first, data/ground, data/frames,
    ]
    params: [pairs]
    outs: [data/pairs/train, data/pairs/validation, data/pairs/test]

  prompts:
    cmd: python -m pipeline.stages prompts
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/prompts.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      pipeline/weather/__init__.py, pipeline/weather/depth.py, pipeline/weather/pretrained.py,
      pipeline/weather/wording.py,
      data/check.json, data/pairs/train,
    ]
    params: [foundation, prompts]
    outs: [models/prompts/captions, models/prompts/asked]

  diffusion:
    cmd: python -m pipeline.stages diffusion
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/diffusion.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/samples.py, pipeline/landing/yolo.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/detections.py,
      pipeline/onboard/looks.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/weather/__init__.py, pipeline/weather/climate.py,
      pipeline/weather/codecs.py, pipeline/weather/depth.py, pipeline/weather/diffusion.py,
      pipeline/weather/examples.py, pipeline/weather/layer.py, pipeline/weather/lessons.py,
      pipeline/weather/pix2pix.py, pipeline/weather/scenes.py, pipeline/weather/wording.py,
      data/check.json, data/pairs/train, models/prompts/captions,
    ]
    params: [device, foundation, diffusion]
    outs: [models/diffusion]

  synthesis:
    cmd: python -m pipeline.stages synthesis
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/synthesis.py, pipeline/stages/landing.py, pipeline/stages/pool.py,
      pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/layers.py,
      pipeline/recognition/__init__.py, pipeline/recognition/precision.py,
      pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      pipeline/weather/__init__.py, pipeline/weather/climate.py, pipeline/weather/codecs.py,
      pipeline/weather/depth.py, pipeline/weather/layer.py, pipeline/weather/pix2pix.py,
      pipeline/weather/pretrained.py, pipeline/weather/scenes.py, pipeline/weather/synthesis.py,
      pipeline/weather/wording.py,
      data/check.json, data/pairs/train, data/frames, models/prompts/asked, models/diffusion,
    ]
    params: [device, prompts, synthesis, footage]
    outs: [data/synthesis]

  distil:
    cmd: python -m pipeline.stages distil
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/distil.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/rustan.py, pipeline/landing/samples.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/detections.py, pipeline/onboard/looks.py, pipeline/onboard/windows.py,
      pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      pipeline/weather/__init__.py, pipeline/weather/distillation.py, pipeline/weather/examples.py,
      pipeline/weather/pix2pix.py, pipeline/weather/wording.py,
      data/check.json, data/pairs/train, data/synthesis, models/mix, models/rustan,
    ]
    params: [device, distil]
    outs: [models/distil]

  calibration:
    cmd: python -m pipeline.stages calibration
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/calibration.py, pipeline/stages/landing.py, pipeline/stages/networks.py,
      pipeline/stages/pool.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/alerts.py, pipeline/onboard/chain.py, pipeline/onboard/clearing.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies/__init__.py, pipeline/studies/positioning.py,
      pipeline/studies/restoration.py, pipeline/studies/scoring.py, pipeline/weather/__init__.py,
      pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/trials, data/pairs/validation, data/frames, models/mix,
      models/rustan, models/refiner, models/reader, models/distil,
    ]
    params: [device, footage]
    outs: [models/calibration]

  stn:
    cmd: python -m pipeline.stages stn
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/stn.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/rustan.py, pipeline/landing/samples.py,
      pipeline/landing/stn.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first, models/detector,
    ]
    params: [device, stn]
    outs: [models/stn]

  rotated:
    cmd: python -m pipeline.stages rotated
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/rotated.py, pipeline/stages/landing.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
      pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
      pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first, models/detector,
    ]
    params: [device, rotated]
    outs: [models/rotated]

  crosswind:
    cmd: python -m pipeline.stages crosswind
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/crosswind.py, pipeline/stages/landing.py, pipeline/stages/networks.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/alerts.py, pipeline/onboard/chain.py, pipeline/onboard/clearing.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies/__init__.py, pipeline/studies/crosswind.py,
      pipeline/studies/scoring.py, pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/trials, models/detector, models/stn, models/rustan,
      models/refiner, models/rotated,
    ]
    params: [device]
    outs: [reports/crosswind]

  pose:
    cmd: python -m pipeline.stages pose
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/pose.py, pipeline/stages/calibration.py, pipeline/stages/landing.py,
      pipeline/stages/networks.py, pipeline/stages/pool.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/alerts.py, pipeline/onboard/chain.py, pipeline/onboard/clearing.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies/__init__.py, pipeline/studies/positioning.py,
      pipeline/studies/restoration.py, pipeline/studies/scoring.py, pipeline/weather/__init__.py,
      pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/trials, models/mix, models/rustan, models/refiner,
      models/reader, models/distil, models/calibration,
    ]
    params: [device, alerts]
    outs: [reports/pose]

  curve:
    foreach: ${curve}
    do:
      cmd: python -m pipeline.stages curve ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/curve.py, pipeline/stages/landing.py, pipeline/stages/mix.py,
        pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
        pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
        pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
        pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
        pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
        pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
        pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
        pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
        data/check.json, data/pool/first, data/pool/added, models/detector,
      ]
      params: [device, "curve.${key}"]
      outs: ["models/curve/${key}"]

  lard:
    cmd: python -m pipeline.stages lard
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/lard.py, pipeline/stages/landing.py, pipeline/stages/networks.py,
      pipeline/stages/pool.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/alerts.py, pipeline/onboard/chain.py, pipeline/onboard/clearing.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies, pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/pool/added, data/frames, models/detector, models/curve,
      models/mix, models/rustan,
    ]
    params: [device, lard, curve, render, footage, flights]
    outs: [reports/lard]

  ablation:
    foreach: ${ablation}
    do:
      cmd: python -m pipeline.stages ablation ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/ablation.py, pipeline/stages/distil.py, pipeline/stages/landing.py,
        pipeline/stages/weather_lane.py,
        pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
        pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
        pipeline/landing/losses.py, pipeline/landing/rustan.py, pipeline/landing/samples.py,
        pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
        pipeline/onboard/detections.py, pipeline/onboard/looks.py, pipeline/onboard/windows.py,
        pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
        pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
        pipeline/weather/__init__.py, pipeline/weather/distillation.py,
        pipeline/weather/examples.py, pipeline/weather/pix2pix.py, pipeline/weather/wording.py,
        data/check.json, data/pairs/train, data/synthesis, models/mix, models/rustan,
      ]
      params: [device, distil, "ablation.${key}"]
      outs: ["models/ablation/${key}"]

  weathered:
    cmd: python -m pipeline.stages weathered
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/weathered.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
      pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
      pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      pipeline/weather/__init__.py, pipeline/weather/wording.py,
      data/check.json, data/pool/first, data/pool/added, data/pairs/train, data/synthesis,
      models/mix,
    ]
    params: [device, weathered]
    outs: [models/weathered]

  weather:
    cmd: python -m pipeline.stages weather
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/weather.py, pipeline/stages/calibration.py, pipeline/stages/landing.py,
      pipeline/stages/networks.py, pipeline/stages/pool.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard/__init__.py,
      pipeline/onboard/alerts.py, pipeline/onboard/chain.py, pipeline/onboard/clearing.py,
      pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies, pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
      pipeline/weather/wording.py,
      data/check.json, data/pairs/train, data/synthesis, data/pairs/validation, data/pairs/test,
      models/mix, models/rustan, models/refiner, models/reader, models/distil, models/calibration,
      models/ablation, models/weathered,
    ]
    params: [device, ablation]
    outs: [reports/weather]

  finetune:
    cmd: python -m pipeline.stages finetune
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/finetune.py, pipeline/stages/landing.py, pipeline/stages/networks.py,
      pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/reader.py, pipeline/landing/refiner.py,
      pipeline/landing/rustan.py, pipeline/landing/samples.py, pipeline/landing/yolo.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/alerts.py,
      pipeline/onboard/chain.py, pipeline/onboard/clearing.py, pipeline/onboard/designators.py,
      pipeline/onboard/detections.py, pipeline/onboard/levelling.py, pipeline/onboard/looks.py,
      pipeline/onboard/refinement.py, pipeline/onboard/smoothing.py, pipeline/onboard/windows.py,
      pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/render/__init__.py,
      pipeline/render/landing, pipeline/store, pipeline/weather/__init__.py,
      pipeline/weather/climate.py, pipeline/weather/codecs.py, pipeline/weather/depth.py,
      pipeline/weather/diffusion.py, pipeline/weather/examples.py, pipeline/weather/layer.py,
      pipeline/weather/lessons.py, pipeline/weather/pix2pix.py, pipeline/weather/scenes.py,
      pipeline/weather/wording.py,
      data/check.json, data/pairs/train, models/prompts/captions, models/diffusion, models/distil,
    ]
    params: [device, finetune]
    outs: [models/finetune]

  translator:
    foreach: ${translator}
    do:
      cmd: python -m pipeline.stages translator ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/translator.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
        pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
        pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
        pipeline/landing/losses.py, pipeline/landing/samples.py, pipeline/landing/yolo.py,
        pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/clearing.py,
        pipeline/onboard/detections.py, pipeline/onboard/looks.py, pipeline/onboard/windows.py,
        pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
        pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
        pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
        pipeline/store, pipeline/weather/__init__.py, pipeline/weather/codecs.py,
        pipeline/weather/depth.py, pipeline/weather/examples.py, pipeline/weather/layer.py,
        pipeline/weather/lessons.py, pipeline/weather/pix2pix.py, pipeline/weather/scenes.py,
        pipeline/weather/translators.py, pipeline/weather/wording.py,
        data/check.json, data/pairs/train,
      ]
      params: [device, "translator.${key}"]
      outs: ["models/translator/${key}"]

  judges:
    cmd: python -m pipeline.stages judges
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/judges.py, pipeline/stages/landing.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/samples.py, pipeline/landing/yolo.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/detections.py,
      pipeline/onboard/looks.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/weather/__init__.py, pipeline/weather/codecs.py,
      pipeline/weather/depth.py, pipeline/weather/examples.py, pipeline/weather/layer.py,
      pipeline/weather/lessons.py, pipeline/weather/namer.py, pipeline/weather/scenes.py,
      pipeline/weather/wording.py,
      data/check.json, data/pairs/train,
    ]
    params: [device, judges]
    outs: [models/judges]

  realism:
    cmd: python -m pipeline.stages realism
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/realism.py, pipeline/stages/judges.py, pipeline/stages/landing.py,
      pipeline/stages/networks.py, pipeline/stages/weather_lane.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/reader.py, pipeline/landing/refiner.py,
      pipeline/landing/rustan.py, pipeline/landing/samples.py, pipeline/landing/yolo.py,
      pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/alerts.py,
      pipeline/onboard/chain.py, pipeline/onboard/clearing.py, pipeline/onboard/designators.py,
      pipeline/onboard/detections.py, pipeline/onboard/levelling.py, pipeline/onboard/looks.py,
      pipeline/onboard/refinement.py, pipeline/onboard/smoothing.py, pipeline/onboard/windows.py,
      pipeline/recognition/__init__.py, pipeline/recognition/classifier.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/render/__init__.py, pipeline/render/landing,
      pipeline/store, pipeline/studies/__init__.py, pipeline/studies/restoration.py,
      pipeline/studies/scoring.py, pipeline/weather,
      data/check.json, data/pairs/train, data/pairs/validation, data/pairs/test,
      models/prompts/captions, models/prompts/asked, models/diffusion, models/finetune,
      models/translator, models/judges, models/mix, models/rustan, models/refiner, models/reader,
    ]
    params: [device, realism, synthesis, translator]
    outs: [reports/realism]

  hardened:
    cmd: python -m pipeline.stages hardened
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/hardened.py, pipeline/stages/landing.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing/__init__.py,
      pipeline/landing/augment.py, pipeline/landing/bank.py, pipeline/landing/detector.py,
      pipeline/landing/layers.py, pipeline/landing/losses.py, pipeline/landing/samples.py,
      pipeline/landing/training.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first, data/pool/added, models/mix,
    ]
    params: [device, hardened]
    outs: [models/hardened]

  sabotage:
    cmd: python -m pipeline.stages sabotage
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/sabotage.py, pipeline/stages/calibration.py, pipeline/stages/landing.py,
      pipeline/stages/networks.py, pipeline/stages/pool.py,
      pipeline/attacks, pipeline/geometry, pipeline/landing, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/alerts.py, pipeline/onboard/chain.py,
      pipeline/onboard/clearing.py, pipeline/onboard/designators.py, pipeline/onboard/detections.py,
      pipeline/onboard/levelling.py, pipeline/onboard/looks.py, pipeline/onboard/refinement.py,
      pipeline/onboard/smoothing.py, pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/classifier.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/render/__init__.py,
      pipeline/render/landing, pipeline/store, pipeline/studies/__init__.py,
      pipeline/studies/positioning.py, pipeline/studies/restoration.py, pipeline/studies/scoring.py,
      pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/ground, data/trials, models/mix, models/rustan,
      models/refiner, models/reader, models/distil, models/calibration, models/hardened,
    ]
    params: [device, sabotage, alerts, trials]
    outs: [reports/sabotage]

  bundle:
    cmd: python -m pipeline.stages bundle
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/bundle.py, pipeline/stages/calibration.py, pipeline/stages/landing.py,
      pipeline/stages/networks.py, pipeline/stages/pool.py,
      pipeline/deploy/__init__.py, pipeline/deploy/chain.py, pipeline/deploy/onnx_files.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/reader.py, pipeline/landing/refiner.py, pipeline/landing/rustan.py,
      pipeline/landing/yolo.py, pipeline/metrics, pipeline/onboard,
      pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
      pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/render/__init__.py,
      pipeline/render/landing, pipeline/store, pipeline/studies/__init__.py,
      pipeline/studies/positioning.py, pipeline/studies/restoration.py, pipeline/studies/scoring.py,
      pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
      data/check.json, data/pool/first, data/trials, data/pairs/validation, models/mix,
      models/rustan, models/refiner, models/reader, models/distil, models/calibration,
    ]
    params: [device, alerts, bundle]
    outs: [models/bundle]

  own_detector:
    foreach: ${own_detector}
    do:
      cmd: python -m pipeline.stages own_detector ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/own_detector.py, pipeline/stages/assess.py, pipeline/stages/attack.py,
        pipeline/stages/calibration.py, pipeline/stages/landing.py, pipeline/stages/lard.py,
        pipeline/stages/networks.py, pipeline/stages/own_classifier.py, pipeline/stages/pool.py,
        pipeline/stages/sabotage.py, pipeline/stages/study.py, pipeline/stages/transfer.py,
        pipeline/attacks, pipeline/defenses/__init__.py, pipeline/defenses/ensemble.py,
        pipeline/geometry, pipeline/ingest/__init__.py, pipeline/ingest/archives.py,
        pipeline/ingest/decode.py, pipeline/ingest/fit.py, pipeline/ingest/layout.py,
        pipeline/ingest/mstar.py, pipeline/ingest/samples.py, pipeline/ingest/splits.py,
        pipeline/ingest/survey.py, pipeline/landing, pipeline/metrics, pipeline/onboard,
        pipeline/recognition, pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
        pipeline/studies, pipeline/weather/__init__.py, pipeline/weather/pix2pix.py,
        data/check.json, data/frames, data/trials, data/pairs/test,
        "data/plugins/own_detector/${key}", "${item.path}",
      ]
      params: [lard, alerts, sabotage, "own_detector.${key}", render, footage, flights]
      outs: ["reports/own_detector/${key}"]

  domains:
    cmd: python -m pipeline.stages domains
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/domains.py, pipeline/stages/ground.py, pipeline/stages/landing.py,
      pipeline/stages/pool.py,
      pipeline/geometry, pipeline/render/__init__.py, pipeline/render/landing, pipeline/store,
      data/check.json, data/pool/first, data/pool/added, data/frames,
    ]
    params: [domains, render, footage, flights]
    outs: [data/domains]

  warm:
    cmd: python -m pipeline.stages warm
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/warm.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
      pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
      pipeline/landing/losses.py, pipeline/landing/rcnn.py, pipeline/landing/samples.py,
      pipeline/landing/strategies.py, pipeline/landing/yolo.py, pipeline/metrics,
      pipeline/onboard/__init__.py, pipeline/onboard/detections.py, pipeline/onboard/looks.py,
      pipeline/onboard/windows.py, pipeline/recognition/__init__.py,
      pipeline/recognition/optimiser.py, pipeline/recognition/precision.py,
      pipeline/recognition/zoo.py, pipeline/store,
      data/check.json, data/pool/first,
    ]
    params: [device, warm]
    outs: [models/warm]

  sim2real:
    foreach: ${sim2real}
    do:
      cmd: python -m pipeline.stages sim2real ${key}
      deps: [
        pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
        pipeline/stages/sim2real.py, pipeline/stages/landing.py,
        pipeline/geometry, pipeline/landing/__init__.py, pipeline/landing/augment.py,
        pipeline/landing/bank.py, pipeline/landing/detector.py, pipeline/landing/layers.py,
        pipeline/landing/losses.py, pipeline/landing/rcnn.py, pipeline/landing/samples.py,
        pipeline/landing/strategies.py, pipeline/landing/yolo.py, pipeline/metrics,
        pipeline/onboard/__init__.py, pipeline/onboard/alerts.py, pipeline/onboard/chain.py,
        pipeline/onboard/clearing.py, pipeline/onboard/designators.py,
        pipeline/onboard/detections.py, pipeline/onboard/levelling.py, pipeline/onboard/looks.py,
        pipeline/onboard/refinement.py, pipeline/onboard/smoothing.py, pipeline/onboard/windows.py,
        pipeline/recognition/__init__.py, pipeline/recognition/optimiser.py,
        pipeline/recognition/precision.py, pipeline/recognition/zoo.py, pipeline/store,
        pipeline/studies/__init__.py, pipeline/studies/scoring.py,
        data/check.json, data/domains, models/warm,
      ]
      params: [device, rcnn, "sim2real.${key}"]
      outs: ["models/sim2real/${key}"]

  strategies:
    cmd: python -m pipeline.stages strategies
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/strategies.py, pipeline/stages/landing.py,
      pipeline/geometry, pipeline/metrics, pipeline/onboard/__init__.py, pipeline/onboard/alerts.py,
      pipeline/onboard/chain.py, pipeline/onboard/clearing.py, pipeline/onboard/designators.py,
      pipeline/onboard/detections.py, pipeline/onboard/levelling.py, pipeline/onboard/looks.py,
      pipeline/onboard/refinement.py, pipeline/onboard/smoothing.py, pipeline/onboard/windows.py,
      pipeline/store, pipeline/studies/__init__.py, pipeline/studies/scoring.py,
      pipeline/studies/strategies.py,
      data/check.json, data/domains, models/sim2real,
    ]
    params: [sim2real]
    outs: [reports/strategies]

  report:
    cmd: python -m pipeline.stages report
    deps: [
      pipeline/__init__.py, pipeline/stages/__init__.py, pipeline/stages/workspace.py,
      pipeline/stages/report.py, pipeline/stages/landing.py, pipeline/stages/landing_report.py,
      pipeline/geometry, pipeline/metrics, pipeline/report, pipeline/store,
      data/check.json, data/ingest, data/split, data/attack, data/frames,
      reports/evaluate, reports/ensemble, reports/transfer, reports/adaptive, reports/detect,
      reports/assess, reports/combine, reports/evade, reports/timing,
      reports/crosswind, reports/pose, reports/lard, reports/strategies, reports/sabotage,
      reports/weather, reports/realism, reports/own_classifier, reports/own_detector,
      models/bundle, models/guarded,
    ]
    params: [
      profile, seeds, ingest, train, victims, ensemble, attack, defend, combine, assess, detect,
      render, footage, flights, own_classifier, own_detector, gates,
    ]
    outs: [reports/index.html, reports/results.parquet, reports/plots]
    metrics: [reports/metrics.json]

plots:
  - reports/plots/confusion: {template: confusion, x: prediction, y: label}
  - reports/plots/attacks: {template: bar_horizontal, x: asr, y: attack}
  - reports/plots/radius: {template: linear, x: grey_levels, y: accuracy}
