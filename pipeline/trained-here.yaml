# The two models of Zhuang et al. (2017) that are small enough to train on a laptop, with three of
# the paper's analyses. Put the three image folders, or links to them, beside this file.
name: trained-here
images:
  uiuc: {path: uiuc}
  photos: {path: imagenet_sample}
  caltech: {path: caltech101}
stimuli:
  textures: {use: texture_pairs, images: uiuc}
  natural: {use: photographs, images: photos, count: 1000}
  objects: {use: labelled_photographs, images: caltech}
models:
  SHMAX: {use: shmax, train: {stimuli: natural}}
  SmCNN:
    use: smcnn
    weights: $weights
    train: {stimuli: objects, size: 128, epochs: 12, precision: bfloat16}
sweep:
  weights: [trained, random]
measure:
  modulation: {stimuli: textures}
  sparseness: {stimuli: natural}
analyses:
  family order: {use: ranking, where: {weights: trained}}
  statistics: {use: regression, where: {weights: trained}}
  kept by noise: {use: agreement}
