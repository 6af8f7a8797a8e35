# Finds Highway's headers, which are all that is used of it. Sets highway_include.
# In order: SAMEBITS_HIGHWAY_DIR, the copy in TensorFlow's wheel, the system's, a pinned download.

# A build folder may outlive the TensorFlow that it was first made with.
if(SAMEBITS_HIGHWAY_DIR AND NOT EXISTS ${SAMEBITS_HIGHWAY_DIR}/hwy/foreach_target.h)
  unset(SAMEBITS_HIGHWAY_DIR CACHE)
endif()
find_path(SAMEBITS_HIGHWAY_DIR hwy/foreach_target.h
          HINTS ${tensorflow_externals} PATH_SUFFIXES com_google_highway highway
          PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)

if(SAMEBITS_HIGHWAY_DIR)
  set(highway_source ${SAMEBITS_HIGHWAY_DIR})
else()
  conda_headers(highway_source libhwy-1.3.0-h4c17acf_1
                2bdd1cdd677b119abc5e83069bec2e28fe6bfb21ebaea3cd07acee67f38ea274)
endif()

# A folder with nothing else in it, since a cross build must not see the rest of /usr/include.
set(highway_include ${PROJECT_BINARY_DIR}/highway)
file(MAKE_DIRECTORY ${highway_include}/third_party/highway)
file(CREATE_LINK ${highway_source}/hwy ${highway_include}/hwy SYMBOLIC)
# TensorFlow's copy includes itself by this path.
file(CREATE_LINK ${highway_source}/hwy ${highway_include}/third_party/highway/hwy SYMBOLIC)
