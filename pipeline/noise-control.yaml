# The null control: noise against noise, where any preference is chance.
name: noise-control
images:
  uiuc: {path: uiuc}
stimuli:
  noise: {use: noise_pairs, images: uiuc}
models:
  ResNet-18: {use: timm, name: resnet18.a1_in1k}
measure:
  modulation: {stimuli: noise}
