"""Turn a trained Keras model into one verified .tflite in which dropout is still stochastic."""
