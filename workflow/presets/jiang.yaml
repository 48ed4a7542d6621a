# Tables I to III of Jiang et al., "Exploring Audio-Visual Information Fusion for Sound Event
# Localization and Detection in Low-Resource Realistic Scenarios". See docs/papers.md for disk and time.
downloads:  # a folder that exists is left alone
  - {dataset: starss23, path: $dataset, skip: [mic]}
  - {dataset: synthetic, path: data/synthetic}
datasets:
  - {name: starss23, path: $dataset}
  - {name: synthetic, path: data/synthetic}

video:
  keypoints: {schedule: every-frame, detector: {proposals: 1000}, pose: {flip_test: true}}
# All of fold 3, for a fixed number of steps. `validation: test` is the challenge's habit.
training: {steps: 100000, batch_size: 32, clip_s: 10, random_crops: false, acs: false, validation: none}

# Under `paper`: the published ER, F, LE, LR and SELD.
experiments:
  RC+DA1:
    data: {synthetic: false}
    paper: {Table I: [0.75, 0.17, 39.82, 0.38, 0.61]}
  RC+DA2:  # T1
    paper: {Table I: [0.56, 0.42, 18.65, 0.67, 0.39]}
  RC+DA3:  # T2
    training: {acs: true}
    paper: {Table I: [0.45, 0.55, 14.28, 0.66, 0.33]}
  RC+DA4:  # T3
    training: {acs: true, mixup_alpha: 0.2}
    paper: {Table I: [0.42, 0.57, 14.30, 0.67, 0.31], Table III: [0.42, 0.57, 14.30, 0.67, 0.31]}
  RC+DA5:  # S1
    model: {video: true}
    paper: {Table I: [0.76, 0.18, 34.13, 0.42, 0.59]}
  RC+DA6:  # S2
    extends: RC+DA5
    training: {acs: true}
    paper: {Table I: [0.57, 0.36, 18.82, 0.51, 0.45]}
  RC+DA7:  # S3
    extends: RC+DA6
    training: {mixup_alpha: 0.2}
    paper: {Table I: [0.53, 0.49, 15.80, 0.64, 0.37]}
  CRNN+DA1:
    extends: RC+DA1
    model: {name: crnn-2023}
    paper: {Table I: [1.00, 0.14, 60.00, 0.33, 0.72]}
  CRNN+DA5:
    extends: RC+DA5
    model: {name: crnn-2023}
    paper: {Table I: [1.07, 0.14, 48.00, 0.36, 0.71]}
  T4:
    extends: RC+DA4
    model: {name: crnn-2023}
    paper: {Table II: [0.53, 0.42, 18.33, 0.60, 0.40]}
  T1-S1: {extends: RC+DA5, teacher: RC+DA2, paper: {Table II: [0.64, 0.28, 33.93, 0.57, 0.49]}}
  T2-S1: {extends: RC+DA5, teacher: RC+DA3, paper: {Table II: [0.51, 0.39, 28.37, 0.58, 0.42]}}
  T3-S1: {extends: RC+DA5, teacher: RC+DA4, paper: {Table II: [0.51, 0.41, 27.48, 0.64, 0.40]}}
  T3-S2: {extends: RC+DA6, teacher: RC+DA4, paper: {Table II: [0.43, 0.55, 14.42, 0.68, 0.32]}}
  T3-S3:
    extends: RC+DA7
    teacher: RC+DA4
    paper: {Table II: [0.41, 0.59, 14.10, 0.73, 0.29], Table III: [0.41, 0.59, 14.10, 0.73, 0.29]}
  T4-S3: {extends: RC+DA7, teacher: T4, paper: {Table II: [0.47, 0.49, 15.91, 0.63, 0.36]}}
  RC+DA4+VGDF: {extends: RC+DA4, decoding: {fusion: true}, paper: {Table III: [0.40, 0.58, 12.64, 0.67, 0.30]}}
  T3-S3+VGDF: {extends: T3-S3, decoding: {fusion: true}, paper: {Table III: [0.40, 0.61, 12.25, 0.73, 0.28]}}
compare: [T3-S3, T3-S3+VGDF]
