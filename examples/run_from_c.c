// Runs an ONNX model on samebits from C, and prints one of its float32 outputs. The model takes no
// inputs here; they are passed as in any other program for ONNX Runtime.
//
//   run_from_c libsamebits_onnxruntime.so model.onnx OUTPUT

#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <string.h>

static const OrtApi* api;

static void check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

static OrtSessionOptions* options_for_samebits(OrtEnv* env, const char* library) {
  const char* name = "SamebitsExecutionProvider";
  check(api->RegisterExecutionProviderLibrary(env, name, library));
  OrtSessionOptions* options;
  check(api->CreateSessionOptions(&options));
  // ONNX Runtime's optimisations would compute with its own kernels.
  check(api->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
  const char* keys[] = {"unoptimized"};
  const char* values[] = {"1"};

  const OrtEpDevice* const* devices;
  size_t count;
  check(api->GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(api->EpDevice_EpName(devices[i]), name) != 0) continue;
    check(api->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, keys, values,
                                                        1));
  }
  return options;
}

int main(int count, const char** arguments) {
  if (count != 4) {
    fprintf(stderr, "usage: run_from_c LIBRARY MODEL OUTPUT\n");
    return 2;
  }
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
  OrtSessionOptions* options = options_for_samebits(env, arguments[1]);
  OrtSession* session;
  check(api->CreateSession(env, arguments[2], options, &session));

  OrtValue* output = NULL;
  check(api->Run(session, NULL, NULL, NULL, 0, &arguments[3], 1, &output));
  float* values;
  size_t bytes;
  check(api->GetTensorMutableData(output, (void**)&values));
  check(api->GetTensorSizeInBytes(output, &bytes));
  for (size_t i = 0; i < bytes / sizeof(float); ++i) printf("%a\n", values[i]);

  api->ReleaseValue(output);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
  return 0;
}
