"""What a Keras model that edgebayes did not train needs before it can be converted."""
