# The main result of Zhuang et al. (2017), Figures 2, 3, 5 and 6, on all 1,000 UIUC textures.
# Put the two image folders, or links to them, beside this file.
name: trained-and-random
images:
  uiuc: {path: uiuc}
  photos: {path: imagenet_sample}
stimuli:
  textures: {use: texture_pairs, images: uiuc}
  natural: {use: photographs, images: photos, count: 1000}
models:
  ResNet-18: {use: timm, name: resnet18.a1_in1k, weights: $weights}
  VGG-16: {use: timm, name: vgg16.tv_in1k, weights: $weights}
sweep:
  weights: [pretrained, random]
measure:
  modulation: {stimuli: textures}
  sparseness: {stimuli: natural}
analyses:
  family order: {use: ranking, where: {weights: pretrained}}
  statistics: {use: regression, where: {weights: pretrained}}
