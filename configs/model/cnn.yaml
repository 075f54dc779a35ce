_target_: gridarena.models.ResidualCNN
channels: 16
blocks: 1
hidden: [128]
