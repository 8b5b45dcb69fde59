"""From a Keras model to a quantized TFLite graph that is cut at its dropout layers."""
