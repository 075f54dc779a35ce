_target_: gridarena.models.MLP
hidden: [128, 128]
