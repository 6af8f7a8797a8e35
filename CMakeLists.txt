cmake_minimum_required(VERSION 3.25)

file(STRINGS python/samebits/__init__.py version_line REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
if(NOT CMAKE_OSX_DEPLOYMENT_TARGET AND NOT DEFINED ENV{MACOSX_DEPLOYMENT_TARGET})
  set(CMAKE_OSX_DEPLOYMENT_TARGET 12.0 CACHE STRING "As TensorFlow's own wheel")
endif()
project(samebits VERSION ${version} LANGUAGES CXX)

option(SAMEBITS_PLUGIN "Build the TensorFlow plug-in" OFF)
option(SAMEBITS_ONNXRUNTIME "Build the ONNX Runtime provider" OFF)
option(SAMEBITS_TESTS "Build the tests and the conformance program" OFF)
option(SAMEBITS_UNIT_TESTS "With SAMEBITS_TESTS, also the tests that need MPFR and GPU headers" ON)
option(SAMEBITS_WERROR "Treat warnings as errors" OFF)
option(SAMEBITS_UNITY "Compile each folder as one unit" ON)
set(SAMEBITS_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# These follow the user's CXXFLAGS, so that no -ffast-math there can change a result. GCC fuses
# products into sums unless told not to.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
# The CPU back end reads its untyped tiles as whatever type their node has.
add_compile_options(-fno-strict-aliasing -Wall -Wextra $<$<BOOL:${SAMEBITS_WERROR}>:-Werror>)
if(SAMEBITS_SANITIZE)
  add_compile_options(-fsanitize=${SAMEBITS_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${SAMEBITS_SANITIZE})
endif()

if(SAMEBITS_PLUGIN)
  include(cmake/tensorflow.cmake)
endif()
include(cmake/conda_headers.cmake)
include(cmake/highway.cmake)
include(cmake/embed_kernels.cmake)
include(cmake/unity.cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     src/platform/*.cc src/core/*.cc src/backends/*.cc src/ops/*.cc src/fusion/*.cc src/graph/*.cc
     src/replay/*.cc src/runtime/*.cc src/inference/*.cc)
list(FILTER library_sources EXCLUDE REGEX "_main\\.cc$")
add_library(samebits STATIC ${library_sources} ${embedded_kernels})
build_by_folder(samebits)
target_include_directories(samebits PUBLIC src)
target_include_directories(samebits SYSTEM PRIVATE ${highway_include})
target_compile_definitions(samebits PUBLIC SAMEBITS_VERSION="${PROJECT_VERSION}")
target_link_libraries(samebits PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
if(NOT SAMEBITS_SANITIZE)
  set_source_files_properties(src/backends/cpu/targets.cc src/ops/host/matrix.cc
                              PROPERTIES COMPILE_OPTIONS -O3)
endif()

add_executable(samebits-devices src/runtime/devices_main.cc)
target_link_libraries(samebits-devices PRIVATE samebits)

if(SAMEBITS_PLUGIN)
  # The adapters see TensorFlow only through attributes.h, so like the engine they are compiled once.
  file(GLOB adapter_sources CONFIGURE_DEPENDS src/frontends/tensorflow/kernels/adapters/*.cc)
  add_library(samebits_adapters OBJECT ${adapter_sources})
  build_by_folder(samebits_adapters)
  target_link_libraries(samebits_adapters PRIVATE samebits)

  # The rest uses TensorFlow's C++ classes, so there is a library for each minor version.
  file(GLOB_RECURSE plugin_sources CONFIGURE_DEPENDS src/frontends/tensorflow/*.cc)
  list(REMOVE_ITEM plugin_sources ${adapter_sources})
  add_custom_target(samebits_tensorflow)
  foreach(minor IN LISTS tensorflow_minors)
    set(plugin samebits_tensorflow_${minor})
    add_library(${plugin} SHARED ${plugin_sources})
    build_by_folder(${plugin})
    target_link_libraries(${plugin} PRIVATE samebits_adapters samebits tensorflow_${minor})
    add_dependencies(samebits_tensorflow ${plugin})
    install(TARGETS ${plugin} DESTINATION samebits/native)
  endforeach()
  install(TARGETS samebits-devices DESTINATION samebits/native)
  install(FILES python/samebits.pth python/_samebits_hook.py DESTINATION .)
endif()

if(SAMEBITS_ONNXRUNTIME)
  include(cmake/onnxruntime.cmake)
endif()

if(SAMEBITS_TESTS)
  # Homebrew leaves opencl-headers out of its include folder, since macOS has headers of its own.
  find_program(homebrew brew)
  if(APPLE AND homebrew AND NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND ${homebrew} --prefix OUTPUT_VARIABLE homebrew_prefix
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND CMAKE_PREFIX_PATH ${homebrew_prefix} ${homebrew_prefix}/opt/opencl-headers)
  endif()
  add_subdirectory(tests/native)
endif()
