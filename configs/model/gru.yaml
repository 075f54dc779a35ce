# A GRU of this width after the encoder. model._gru_ adds one to any model, as does model=[cnn,gru].
_gru_: 64
