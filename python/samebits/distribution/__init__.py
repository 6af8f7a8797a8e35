"""Makes the results of `tf.distribute` depend on the number of replicas, and on nothing else."""
