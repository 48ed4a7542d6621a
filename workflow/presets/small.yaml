# A small network that trains on a CPU. Every setting is listed in docs/settings.md.
datasets:
  - path: $dataset$array

# The classes, in the order of their numbers.
$classes

features: {kind: $kind}
model:
  steered: $steered  # needs foa-iv
  channels: 16
  width: 128
  layers: 2
  heads: 4
  blocks_per_stage: 1
  pool_early: true
training:
  steps: $steps  # in proportion to the length of the training audio
  batch_size: 32
  clip_s: 4
  learning_rate: 0.002
  weight_average: 0.995
  loss: {sed_weight: 0.5}
  mixup_alpha: 0.2
  frequency_shift: 8
  equalizer_db: 15
  frequency_masks: 2
  time_masks: 4
prediction: {average_swaps: true}
decoding: {tune_thresholds: true}

# Each experiment overrides the sections above, and runs with each seed.
seeds: [0]
experiments:
  audio: {}
$video_experiments
