# The ONNX Runtime provider. It needs only ONNX Runtime's headers, which its wheel lacks. Those of an
# older release serve every later one.

set(SAMEBITS_ONNXRUNTIME_DIR "" CACHE PATH "The folder of onnxruntime_cxx_api.h, instead of a download")
set(onnxruntime_include ${SAMEBITS_ONNXRUNTIME_DIR})
if(NOT onnxruntime_include)
  conda_headers(onnxruntime_include onnxruntime-cpp-1.24.2-hc421db2_0_cpu
                b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c)
  string(APPEND onnxruntime_include /onnxruntime/core/session)
endif()

file(GLOB_RECURSE provider_sources CONFIGURE_DEPENDS src/frontends/onnxruntime/*.cc)
add_library(samebits_onnxruntime SHARED ${provider_sources})
build_by_folder(samebits_onnxruntime)
target_include_directories(samebits_onnxruntime SYSTEM PRIVATE ${onnxruntime_include})
target_link_libraries(samebits_onnxruntime PRIVATE samebits)
set_target_properties(samebits_onnxruntime PROPERTIES SUFFIX .so INSTALL_RPATH "")
if(NOT APPLE)
  # Its threads, and the drivers that it has loaded, outlive ONNX Runtime's use of it.
  target_link_options(samebits_onnxruntime PRIVATE LINKER:-z,nodelete)
endif()
install(TARGETS samebits_onnxruntime samebits-devices DESTINATION onnxruntime_ep_samebits/lib
        COMPONENT onnxruntime EXCLUDE_FROM_ALL)
if(SKBUILD)
  install(FILES LICENSE NOTICE DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          COMPONENT onnxruntime EXCLUDE_FROM_ALL)
endif()
