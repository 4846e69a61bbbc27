name: transformer
images:
  uiuc: {path: ../uiuc}
stimuli:
  pairs: {use: texture_pairs, images: uiuc, per_family: 8}
models:
  ViT-S: {use: timm, name: vit_small_patch16_224.augreg_in21k_ft_in1k, weights: $weights}
sweep:
  weights: [pretrained, random]
measure:
  modulation: {stimuli: pairs}
