# The target tensorflow_wheel: the headers and framework library of an installed TensorFlow.

set(SAMEBITS_TENSORFLOW_DIR "" CACHE PATH "TensorFlow's package folder; by default Python's")
if(NOT SAMEBITS_TENSORFLOW_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('tensorflow').submodule_search_locations[0])"
    OUTPUT_VARIABLE SAMEBITS_TENSORFLOW_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT EXISTS "${SAMEBITS_TENSORFLOW_DIR}/include/tensorflow/core/public/release_version.h")
  message(FATAL_ERROR "The plug-in is built against TensorFlow's wheel, and none was found. "
                      "Install it, or set SAMEBITS_TENSORFLOW_DIR.")
endif()

add_library(tensorflow_wheel INTERFACE)
target_include_directories(tensorflow_wheel SYSTEM INTERFACE ${SAMEBITS_TENSORFLOW_DIR}/include)
# TensorFlow's own ABI flags. Its classes change layout without NDEBUG.
target_compile_definitions(tensorflow_wheel INTERFACE
                           NDEBUG _GLIBCXX_USE_CXX11_ABI=1 EIGEN_MAX_ALIGN_BYTES=64)

# The library is in the process before the plug-in is; the run path serves tools that check wheels.
# An unresolved symbol is an error here rather than at a user's import.
if(APPLE)
  target_link_libraries(tensorflow_wheel INTERFACE
                        ${SAMEBITS_TENSORFLOW_DIR}/libtensorflow_framework.2.dylib)
  set(CMAKE_INSTALL_RPATH "@loader_path/../../tensorflow")
else()
  target_link_libraries(tensorflow_wheel INTERFACE
                        ${SAMEBITS_TENSORFLOW_DIR}/libtensorflow_framework.so.2)
  target_link_options(tensorflow_wheel INTERFACE LINKER:--no-undefined)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../../tensorflow")
endif()
