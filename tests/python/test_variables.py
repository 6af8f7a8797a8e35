import numpy as np
import pytest


def test_an_update_leaves_an_earlier_read_alone(tf, device):
    variable = tf.Variable([1.0, 2.0])
    before = variable.read_value()
    variable.assign_add([10.0, 10.0])
    variable.assign_sub([1.0, 1.0])
    assert (before.numpy().tolist(), variable.numpy().tolist()) == ([1, 2], [10, 11])


def test_an_update_of_the_wrong_shape_raises_and_changes_nothing(tf, device):
    variable = tf.Variable([1.0, 2.0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="shapes must be equal"):
        tf.raw_ops.AssignAddVariableOp(resource=variable.handle, value=[1.0, 2.0, 3.0])
    assert variable.numpy().tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_a_type_that_the_gpu_lacks_is_updated_through_the_host(tf, device, dtype):
    variable = tf.Variable(np.array([1, 2], dtype))
    variable.assign_add(np.array([0.5, 2**-20], dtype))
    assert variable.device.endswith(device[1:])
    assert variable.numpy().tolist() == [1.5, 2 + 2**-20]
    assert variable.sparse_read([1]).numpy().tolist() == [2 + 2**-20]


def test_a_checkpoint_moves_between_devices(tf, tmp_path):
    values = np.array([np.nan, -0.0, 1e-45, 3], np.float32)
    with tf.device("/GPU:0"):
        path = tf.train.Checkpoint(v=tf.Variable(values)).save(tmp_path / "saved")
    with tf.device("/CPU:0"):
        restored = tf.Variable(np.zeros(4, np.float32))
    tf.train.Checkpoint(v=restored).restore(path).assert_consumed()
    assert restored.numpy().tobytes() == values.tobytes()
