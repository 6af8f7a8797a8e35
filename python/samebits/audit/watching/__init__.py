"""What runs inside a watched script's process: hooks on private parts of TensorFlow and Keras."""
