// The little that the plug-in asks of the Python that loaded it. It is looked up at run time, so
// one build serves every Python.
#pragma once

namespace samebits::plugin {

// False on the threads of TensorFlow's pools.
bool is_python_thread();

// Python acts on Ctrl-C only between calls. After this, our kernels end a call that keeps it
// waiting. A script that sets a handler of its own replaces ours.
void watch_for_interrupts();

}  // namespace samebits::plugin
