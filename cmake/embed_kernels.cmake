# Turns each kernels/NAME.cl into the string kNameSource. Sets embedded_kernels.

file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backends/opencl/kernels/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})

set(definitions "")
foreach(path IN LISTS kernel_files)
  cmake_path(GET path STEM name)
  string(SUBSTRING ${name} 0 1 initial)
  string(SUBSTRING ${name} 1 -1 rest)
  string(TOUPPER ${initial} initial)
  file(READ ${path} source)
  string(APPEND definitions
         "const std::string_view k${initial}${rest}Source = R\"opencl(${source})opencl\";\n")
endforeach()

set(embedded_kernels ${PROJECT_BINARY_DIR}/kernel_sources.cc)
file(CONFIGURE OUTPUT ${embedded_kernels} @ONLY CONTENT
     "#include \"backends/opencl/sources.h\"\nnamespace samebits::opencl {\n@definitions@}\n")
