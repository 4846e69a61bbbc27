name: sparseness
images:
  uiuc: {path: ../uiuc}
  photos: {path: ../imagenet_sample}
stimuli:
  pairs: {use: texture_pairs, images: uiuc, per_family: 8}
  natural: {use: photographs, images: photos, count: 100}
models:
  ResNet-18:
    use: timm
    name: resnet18.a1_in1k
    weights: $weights
    layers: [layer2, layer3]
    threshold: {layers: layer2, non_firing: $silent}
  Gabor: {use: gabor, threshold: {layers: complex, non_firing: $silent}}
sweep:
  weights: [pretrained, random]
  silent: [0, 0.6, 0.8, 0.9, 0.97]
analyses:
  sparser: {use: trend, over: silent}
measure:
  modulation: {stimuli: pairs}
  sparseness: {stimuli: natural}
