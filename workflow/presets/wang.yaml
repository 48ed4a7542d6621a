# Tables 2 and 3 of Wang et al., "Improving Low-Resource Sound Event Localization and Detection via Active
# Learning with Domain Adaptation". The models wang-1 to wang-4 are our own readings; see docs/papers.md.
downloads:  # a folder that exists is left alone
  - {dataset: starss22, path: $dataset}
  - {dataset: synthetic, path: data/synthetic}  # the official 20 hours, made from FSD50K
  - {dataset: tau-srir, path: data/tau-srir, skip: [TAU-SNoise]}
datasets:
  - {name: starss22, path: $dataset}
  - {name: synthetic, path: data/synthetic}

# AudioSet's audio is not published as files, so this folder is yours to fill.
events:
  sources:
    audioset: {kind: audioset, path: data/audioset/audio, tables: [data/audioset/audioset_train_strong.tsv]}
  filter:  # a tagger hears a knock as a door too, and instruments and bells as music
    classes: {Knock: {allow: [/m/02dgv]}, Musical instrument: {allow: [/m/04rlf]}, Bell: {allow: [/m/04rlf]}}
synthesis:
  hours: 35  # 55 with the official ones
  rooms: [{kind: tau-srir, path: data/tau-srir}]

# The baseline's recipe: 100 passes over about 58 hours.
model: {name: crnn-2022}
training: {steps: 33000, batch_size: 128, clip_s: 5, schedule: constant, random_crops: false, acs: false, validation: none}

# Under `paper`: the published ER, F, LE, LR and SELD.
experiments:
  baseline-foa:  # the official baselines were trained with the synthetic folds
    data: {scenes: false}
    paper: {Table 3: [0.71, 0.21, 29.3, 0.46, 0.551]}
  baseline-mic:
    extends: baseline-foa
    features: {kind: mic-gcc}
    paper: {Table 3: [0.71, 0.18, 32.2, 0.47, 0.560]}
  starss22: {extends: baseline-mic, data: {synthetic: false}, paper: {Table 2: [0.71, 0.18, 32.2, 0.47, null]}}
  starss22+fsd50k: {extends: baseline-mic, paper: {Table 2: [0.63, 0.32, 24.6, 0.425, null]}}
  starss22+fsd50k+audioset: {features: {kind: mic-gcc}, paper: {Table 2: [0.59, 0.34, 21.4, 0.524, null]}}

  foa-1: {model: {name: wang-1}}
  foa-2: {model: {name: wang-2}}
  foa-3: {model: {name: wang-3}}
  foa-4: {model: {name: wang-4}}
  mic-1: {extends: foa-1, features: {kind: mic-gcc}}
  mic-2: {extends: foa-2, features: {kind: mic-gcc}}
  mic-3: {extends: foa-3, features: {kind: mic-gcc}}
  mic-4: {extends: foa-4, features: {kind: mic-gcc}}

  # Each of these is 13 single-class models.
  foa-1a: {extends: foa-1, adapt: foa-1, training: &adaptation {steps: 3000, learning_rate: 0.0001}}
  foa-2a: {extends: foa-2, adapt: foa-2, training: *adaptation}
  foa-3a: {extends: foa-3, adapt: foa-3, training: *adaptation}
  foa-4a: {extends: foa-4, adapt: foa-4, training: *adaptation}
  mic-1a: {extends: mic-1, adapt: mic-1, training: *adaptation}
  mic-2a: {extends: mic-2, adapt: mic-2, training: *adaptation}
  mic-3a: {extends: mic-3, adapt: mic-3, training: *adaptation}
  mic-4a: {extends: mic-4, adapt: mic-4, training: *adaptation}

  system-1:
    ensemble: [foa-1a, foa-2a, foa-4a, mic-1a, mic-2a, mic-4a]
    paper: {Table 3: [0.47, 0.622, 11.3, 0.690, 0.305]}
  system-2:
    ensemble: [foa-1a, foa-2a, foa-4a, mic-1a, mic-2a, mic-3a, mic-4a]
    paper: {Table 3: [0.46, 0.618, 11.4, 0.684, 0.306]}
  system-3:
    ensemble: [foa-1a, foa-2a, foa-3a, foa-4a, mic-1a, mic-2a, mic-4a]
    paper: {Table 3: [0.48, 0.614, 11.5, 0.690, 0.309]}
  system-4:
    ensemble: [foa-1a, foa-2a, foa-3a, foa-4a, mic-1a, mic-2a, mic-3a, mic-4a]
    paper: {Table 3: [0.47, 0.616, 11.4, 0.687, 0.307]}
