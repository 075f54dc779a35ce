# For model=mlp. Without model=, the game's file in env/ gives the widths.
_target_: gridarena.models.MLP
hidden: [128, 128]
