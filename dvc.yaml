# A stage has a module in pipeline/stages/, and an output folder, of its own name.
# Each lists all the data and params that it reads; a test holds it to that. data/code/NAME stands
# for its code and libraries.
# Stages that gather others depend on their folder, and learn from params which files in it count.
# Those that read the user's own files `persist`: DVC would delete their output before it finds
# that a file is missing.
stages:
  # Runs first, on any edit. It writes data/code, so a code edit reruns only its users.
  check:
    cmd: python -m pipeline.stages check
    deps: [constraints.txt, pipeline, plugins]
    params:
      - params.yaml:
    outs: [
      data/code, data/plugins,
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
      deps: [data/code/generate]
      params: [image_px, "generate.${key}"]
      outs: ["data/generate/${key}.zip"]

  download:
    foreach: ${download}
    do:
      cmd: python -m pipeline.stages download ${key}
      deps: [data/code/download]
      params: ["download.${key}"]
      outs: ["data/download/${key}"]

  ingest:
    foreach: ${ingest}
    do:
      cmd: python -m pipeline.stages ingest ${key}
      deps: [data/code/ingest, "${item.path}"]
      params: [image_px, "ingest.${key}"]
      outs: [{"data/ingest/${key}": {persist: true}}]

  split:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages split ${item.dataset} ${item.seed}
    deps: [data/code/split, "data/ingest/${item.dataset}"]
    params: [split]
    outs: ["data/split/${item.dataset}/${item.seed}.parquet"]

  pretrained:
    foreach: ${train}
    do:
      cmd: python -m pipeline.stages pretrained ${key}
      deps: [data/code/pretrained]
      params: ["train.${key}.architecture", "train.${key}.pretrained"]
      outs: ["models/pretrained/${key}.safetensors"]

  train:
    matrix: {dataset: "${ingest}", seed: "${seeds}", model: "${train}"}
    cmd: python -m pipeline.stages train ${item.dataset} ${item.seed} ${item.model}
    deps: [
      data/code/train, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/pretrained/${item.model}.safetensors",
    ]
    params: [device, "train.${item.model}"]
    outs: ["models/train/${item.dataset}/${item.seed}/${item.model}.safetensors"]

  evaluate:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages evaluate ${item.dataset} ${item.seed}
    deps: [
      data/code/evaluate, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, train, ensemble]
    outs: ["reports/evaluate/${item.dataset}/${item.seed}"]

  attack:
    matrix: {dataset: "${ingest}", seed: "${seeds}", victim: "${victims}", attack: "${attack}"}
    cmd: python -m pipeline.stages attack ${item.dataset} ${item.seed} ${item.victim} ${item.attack}
    deps: [
      data/code/attack, "data/ingest/${item.dataset}",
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
      data/code/ensemble, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}", "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, ensemble, victims, attack]
    outs: ["reports/ensemble/${item.dataset}/${item.seed}"]

  transfer:
    matrix: {dataset: "${ingest}", seed: "${seeds}", victim: "${victims}"}
    cmd: python -m pipeline.stages transfer ${item.dataset} ${item.seed} ${item.victim}
    deps: [
      data/code/transfer, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, train, ensemble, transfer]
    outs: ["reports/transfer/${item.dataset}/${item.seed}/${item.victim}"]

  adaptive:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages adaptive ${item.dataset} ${item.seed}
    deps: [
      data/code/adaptive, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}", "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, ensemble, victims, attack, adaptive, assess]
    outs: ["reports/adaptive/${item.dataset}/${item.seed}"]

  detect:
    matrix: {dataset: "${ingest}", seed: "${seeds}"}
    cmd: python -m pipeline.stages detect ${item.dataset} ${item.seed}
    deps: [
      data/code/detect, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}", "data/attack/${item.dataset}/${item.seed}",
    ]
    params: [device, victims, attack, detect]
    outs:
      - reports/detect/${item.dataset}/${item.seed}
      - models/detect/${item.dataset}/${item.seed}.safetensors

  defend:
    matrix: {dataset: "${ingest}", seed: "${seeds}", defense: "${defend}"}
    cmd: python -m pipeline.stages defend ${item.dataset} ${item.seed} ${item.defense}
    deps: [
      data/code/defend, "data/ingest/${item.dataset}",
      "data/split/${item.dataset}/${item.seed}.parquet",
      "models/train/${item.dataset}/${item.seed}",
    ]
    params: [device, "defend.${item.defense}"]
    outs: ["models/defend/${item.dataset}/${item.seed}/${item.defense}"]

  assess:
    matrix: {dataset: "${ingest}", seed: "${seeds}", defense: "${defend}"}
    cmd: python -m pipeline.stages assess ${item.dataset} ${item.seed} ${item.defense}
    deps: [
      data/code/assess, "data/ingest/${item.dataset}",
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
      data/code/combine, "data/ingest/${item.dataset}",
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
      data/code/evade, "data/ingest/${item.dataset}",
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
      data/code/timing, data/ingest, data/split, models/train, models/defend, data/plugins/combine,
    ]
    params: [device, ingest, seeds, victims, ensemble, defend, combine]
    outs: [reports/timing]

  guarded:
    foreach: ${ingest}
    do:
      cmd: python -m pipeline.stages guarded ${key}
      deps: [
        data/code/guarded, "data/ingest/${key}", "data/split/${key}/${seeds[0]}.parquet",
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
        data/code/own_classifier, data/plugins/attack, "data/plugins/own_classifier/${key}",
        "${item.path}", "${item.test}",
      ]
      params: [device, attack, adaptive, assess, "own_classifier.${key}"]
      outs: [{"reports/own_classifier/${key}": {persist: true}}]

  airports:
    foreach: ${airports}
    do:
      cmd: python -m pipeline.stages airports ${key}
      deps: [data/code/airports]
      params: ["airports.${key}"]
      outs: ["data/airports/${key}.json"]

  scenario:
    foreach: ${scenario}
    do:
      cmd: python -m pipeline.stages scenario ${key}
      deps: [data/code/scenario, "${item.runways}"]
      params: ["scenario.${key}"]
      outs: [{"data/scenario/${key}.parquet": {persist: true}}]

  ground:
    cmd: python -m pipeline.stages ground
    deps: [data/code/ground]
    params: [ground]
    outs: [data/ground]

  drape:
    foreach: ${drape}
    do:
      cmd: python -m pipeline.stages drape ${key}
      deps: [data/code/drape, data/ground, "${item.path}"]
      params: ["drape.${key}"]
      outs: [{"data/drape/${key}": {persist: true}}]

  render:
    foreach: ${render}
    do:
      cmd: python -m pipeline.stages render ${key}
      deps: [data/code/render, "data/scenario/${item.scenario}.parquet", "${item.ground}"]
      params: [split, "render.${key}"]
      outs: ["data/frames/${key}"]

  footage:
    foreach: ${footage}
    do:
      cmd: python -m pipeline.stages footage ${key}
      deps: [data/code/footage, "${item.path}"]
      params: [split, "footage.${key}"]
      outs: [{"data/frames/${key}": {persist: true}}]

  flights:
    foreach: ${flights}
    do:
      cmd: python -m pipeline.stages flights ${key}
      deps: [data/code/flights, "${item.path}", "${item.runways}"]
      params: [split, "flights.${key}"]
      outs: [{"data/frames/${key}": {persist: true}}]

  # With no training frames, the stages from here to `strategies` have nothing to do.
  pool:
    cmd: python -m pipeline.stages pool
    deps: [data/code/pool, data/frames]
    params: [render, footage, flights]
    outs: [data/pool/first, data/pool/added]

  trials:
    cmd: python -m pipeline.stages trials
    deps: [data/code/trials, data/pool/first, data/ground]
    params: [trials]
    outs: [data/trials]

  backbone:
    cmd: python -m pipeline.stages backbone
    deps: [data/code/backbone, data/pool/first]
    params: [backbone]
    outs: [models/backbone]

  detector:
    cmd: python -m pipeline.stages detector
    deps: [data/code/detector, data/pool/first, models/backbone]
    params: [device, detector]
    outs: [models/detector]

  mix:
    cmd: python -m pipeline.stages mix
    deps: [data/code/mix, data/pool/first, data/pool/added, models/detector]
    params: [device, mix]
    outs: [models/mix]

  rustan:
    cmd: python -m pipeline.stages rustan
    deps: [data/code/rustan, data/pool/first]
    params: [device, rustan]
    outs: [models/rustan]

  refiner:
    cmd: python -m pipeline.stages refiner
    deps: [data/code/refiner, data/pool/first]
    params: [device, refiner]
    outs: [models/refiner]

  reader:
    cmd: python -m pipeline.stages reader
    deps: [data/code/reader, data/pool/first]
    params: [device, reader]
    outs: [models/reader]

  pairs:
    cmd: python -m pipeline.stages pairs
    deps: [data/code/pairs, data/pool/first, data/ground, data/frames]
    params: [pairs]
    outs: [data/pairs/train, data/pairs/validation, data/pairs/test]

  prompts:
    cmd: python -m pipeline.stages prompts
    deps: [data/code/prompts, data/pairs/train]
    params: [foundation, prompts]
    outs: [models/prompts/captions, models/prompts/asked]

  diffusion:
    cmd: python -m pipeline.stages diffusion
    deps: [data/code/diffusion, data/pairs/train, models/prompts/captions]
    params: [device, foundation, diffusion]
    outs: [models/diffusion]

  synthesis:
    cmd: python -m pipeline.stages synthesis
    deps: [
      data/code/synthesis, data/pairs/train, data/frames, models/prompts/asked, models/diffusion,
    ]
    params: [device, prompts, synthesis, footage]
    outs: [data/synthesis]

  distil:
    cmd: python -m pipeline.stages distil
    deps: [data/code/distil, data/pairs/train, data/synthesis, models/mix, models/rustan]
    params: [device, distil]
    outs: [models/distil]

  calibration:
    cmd: python -m pipeline.stages calibration
    deps: [
      data/code/calibration, data/pool/first, data/trials, data/pairs/validation, data/frames,
      models/mix, models/rustan, models/refiner, models/reader, models/distil,
    ]
    params: [device, footage]
    outs: [models/calibration]

  stn:
    cmd: python -m pipeline.stages stn
    deps: [data/code/stn, data/pool/first, models/detector]
    params: [device, stn]
    outs: [models/stn]

  rotated:
    cmd: python -m pipeline.stages rotated
    deps: [data/code/rotated, data/pool/first, models/detector]
    params: [device, rotated]
    outs: [models/rotated]

  crosswind:
    cmd: python -m pipeline.stages crosswind
    deps: [
      data/code/crosswind, data/pool/first, data/trials, models/detector, models/stn, models/rustan,
      models/refiner, models/rotated,
    ]
    params: [device]
    outs: [reports/crosswind]

  pose:
    cmd: python -m pipeline.stages pose
    deps: [
      data/code/pose, data/pool/first, data/trials, models/mix, models/rustan, models/refiner,
      models/reader, models/distil, models/calibration,
    ]
    params: [device, alerts]
    outs: [reports/pose]

  curve:
    foreach: ${curve}
    do:
      cmd: python -m pipeline.stages curve ${key}
      deps: [data/code/curve, data/pool/first, data/pool/added, models/detector]
      params: [device, "curve.${key}"]
      outs: ["models/curve/${key}"]

  lard:
    cmd: python -m pipeline.stages lard
    deps: [
      data/code/lard, data/pool/first, data/pool/added, data/frames, models/detector, models/curve,
      models/mix, models/rustan,
    ]
    params: [device, lard, curve, render, footage, flights]
    outs: [reports/lard]

  ablation:
    foreach: ${ablation}
    do:
      cmd: python -m pipeline.stages ablation ${key}
      deps: [data/code/ablation, data/pairs/train, data/synthesis, models/mix, models/rustan]
      params: [device, distil, "ablation.${key}"]
      outs: ["models/ablation/${key}"]

  weathered:
    cmd: python -m pipeline.stages weathered
    deps: [
      data/code/weathered, data/pool/first, data/pool/added, data/pairs/train, data/synthesis,
      models/mix,
    ]
    params: [device, weathered]
    outs: [models/weathered]

  weather:
    cmd: python -m pipeline.stages weather
    deps: [
      data/code/weather, data/pairs/train, data/synthesis, data/pairs/validation, data/pairs/test,
      models/mix, models/rustan, models/refiner, models/reader, models/distil, models/calibration,
      models/ablation, models/weathered,
    ]
    params: [device, ablation]
    outs: [reports/weather]

  finetune:
    cmd: python -m pipeline.stages finetune
    deps: [
      data/code/finetune, data/pairs/train, models/prompts/captions, models/diffusion,
      models/distil,
    ]
    params: [device, finetune]
    outs: [models/finetune]

  translator:
    foreach: ${translator}
    do:
      cmd: python -m pipeline.stages translator ${key}
      deps: [data/code/translator, data/pairs/train]
      params: [device, "translator.${key}"]
      outs: ["models/translator/${key}"]

  judges:
    cmd: python -m pipeline.stages judges
    deps: [data/code/judges, data/pairs/train]
    params: [device, judges]
    outs: [models/judges]

  realism:
    cmd: python -m pipeline.stages realism
    deps: [
      data/code/realism, data/pairs/train, data/pairs/validation, data/pairs/test,
      models/prompts/captions, models/prompts/asked, models/diffusion, models/finetune,
      models/translator, models/judges, models/mix, models/rustan, models/refiner, models/reader,
    ]
    params: [device, realism, synthesis, translator]
    outs: [reports/realism]

  hardened:
    cmd: python -m pipeline.stages hardened
    deps: [data/code/hardened, data/pool/first, data/pool/added, models/mix]
    params: [device, hardened]
    outs: [models/hardened]

  sabotage:
    cmd: python -m pipeline.stages sabotage
    deps: [
      data/code/sabotage, data/pool/first, data/ground, data/trials, models/mix, models/rustan,
      models/refiner, models/reader, models/distil, models/calibration, models/hardened,
    ]
    params: [device, sabotage, alerts, trials]
    outs: [reports/sabotage]

  bundle:
    cmd: python -m pipeline.stages bundle
    deps: [
      data/code/bundle, data/pool/first, data/trials, data/pairs/validation, models/mix,
      models/rustan, models/refiner, models/reader, models/distil, models/calibration,
    ]
    params: [device, alerts, bundle]
    outs: [models/bundle]

  own_detector:
    foreach: ${own_detector}
    do:
      cmd: python -m pipeline.stages own_detector ${key}
      deps: [
        data/code/own_detector, data/frames, data/trials, data/pairs/test,
        "data/plugins/own_detector/${key}", "${item.path}",
      ]
      params: [lard, alerts, sabotage, "own_detector.${key}", render, footage, flights]
      outs: [{"reports/own_detector/${key}": {persist: true}}]

  domains:
    cmd: python -m pipeline.stages domains
    deps: [data/code/domains, data/pool/first, data/pool/added, data/frames]
    params: [domains, render, footage, flights]
    outs: [data/domains]

  warm:
    cmd: python -m pipeline.stages warm
    deps: [data/code/warm, data/pool/first]
    params: [device, warm]
    outs: [models/warm]

  sim2real:
    foreach: ${sim2real}
    do:
      cmd: python -m pipeline.stages sim2real ${key}
      deps: [data/code/sim2real, data/domains, models/warm]
      params: [device, rcnn, "sim2real.${key}"]
      outs: ["models/sim2real/${key}"]

  strategies:
    cmd: python -m pipeline.stages strategies
    deps: [data/code/strategies, data/domains, models/sim2real]
    params: [sim2real]
    outs: [reports/strategies]

  report:
    cmd: python -m pipeline.stages report
    deps: [
      data/code/report, data/ingest, data/split, data/attack, data/frames, reports/evaluate,
      reports/ensemble, reports/transfer, reports/adaptive, reports/detect, reports/assess,
      reports/combine, reports/evade, reports/timing, reports/crosswind, reports/pose, reports/lard,
      reports/strategies, reports/sabotage, reports/weather, reports/realism,
      reports/own_classifier, reports/own_detector, models/bundle, models/guarded,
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
