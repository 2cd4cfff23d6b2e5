// What MLIR's C API lacks: named passes, a named source buffer, and mlir-opt's main loop.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Debug/Counter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/Timing.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
namespace cl = llvm::cl;

struct OptArguments {
  MlirStringRef input, output, architecture;
  double timeout;
  bool approximate, validateEach, expectsDiagnostics;
};

// Makes a pass. A validator is told which pass it follows, if that is known.
using MakePass = MlirPass (*)(void *recipe, MlirStringRef culprit);

extern "C" {

MlirModule cgra_tv_parse(MlirContext context, MlirStringRef name, MlirStringRef text) {
  std::string terminated = unwrap(text).str();
  return wrap(parseSourceString<ModuleOp>(terminated, ParserConfig(unwrap(context)), unwrap(name)).release());
}

void cgra_tv_take_body(MlirOperation target, MlirModule source) {
  unwrap(target)->getRegion(0).takeBody(unwrap(source).getBodyRegion());
  unwrap(target)->setAttrs(unwrap(source)->getAttrDictionary());
}

void cgra_tv_register_pass(MakePass make, void *recipe) {
  registerPass([=] { return std::unique_ptr<Pass>(unwrap(make(recipe, wrap(StringRef())))); });
}

// mlir-opt's loop makes its own contexts, so each dialect is loaded when one first asks for it.
void cgra_tv_register_dialect(MlirDialectRegistry registry, MlirStringRef name, void (*load)(MlirContext, MlirStringRef)) {
  static TypeIDAllocator identities;
  unwrap(registry)->insert(identities.allocate(), unwrap(name), [=](MLIRContext *context) {
    if (!context->getLoadedDialect(unwrap(name)))
      load(wrap(context), name);
    return context->getLoadedDialect(unwrap(name));
  });
}

bool cgra_tv_parse_arguments(int count, const char **words, MlirDialectRegistry registry, OptArguments *result) {
  static cl::OptionCategory ours("cgra-tv options");
  static cl::opt<std::string> input(cl::Positional, cl::desc("<input file>"), cl::init("-"));
  static cl::opt<std::string> output("o", cl::desc("Output file"), cl::value_desc("file"), cl::init("-"));
  static cl::opt<std::string> architecture("arch", cl::desc("Architecture file"), cl::value_desc("file"), cl::cat(ours));
  static cl::opt<double> timeout("timeout", cl::desc("Seconds for each proof"), cl::init(result->timeout), cl::cat(ours));
  static cl::opt<bool> approximate("approximate", cl::desc("Use tables for float divide, exp and sqrt"), cl::cat(ours));
  static cl::opt<bool> validateEach("validate-each", cl::desc("Validate after each pass"), cl::cat(ours));
  MlirOptMainConfig::registerCLOptions(*unwrap(registry));
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  tracing::DebugCounter::registerCLOptions();
  if (!cl::ParseCommandLineOptions(count, words, "mlir-opt with cgra-tv's lowerings and validators\n", &llvm::errs()))
    return false;
  bool expectsDiagnostics = MlirOptMainConfig::createFromCLOptions().shouldVerifyDiagnostics();
  *result = {wrap(StringRef(input)), wrap(StringRef(output)), wrap(StringRef(architecture)),
             timeout, approximate, validateEach, expectsDiagnostics};
  return true;
}

// With `snapshot` and `check`, each pass of the pipeline is put between the two.
bool cgra_tv_run_opt(MlirDialectRegistry registry, MlirStringRef name, MlirStringRef text, MakePass make,
                     void *snapshot, void *check, MlirStringCallback print, void *printed) {
  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  MlirOptMainConfig config = given;
  if (check)
    config.setPassPipelineSetupFn([&](PassManager &manager) {
      if (failed(given.setupPassPipeline(manager)))
        return failure();
      std::vector<std::string> passes;
      for (Pass &pass : manager.getPasses()) {
        llvm::raw_string_ostream stream(passes.emplace_back());
        pass.printAsTextualPipeline(stream);
      }
      manager.clear();
      for (StringRef pass : passes) {
        manager.addPass(std::unique_ptr<Pass>(unwrap(make(snapshot, wrap(pass)))));
        if (failed(parsePassPipeline(pass, manager)))
          return failure();
        manager.addPass(std::unique_ptr<Pass>(unwrap(make(check, wrap(pass)))));
      }
      return success();
    });
  std::string result;
  llvm::raw_string_ostream stream(result);
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(unwrap(text), unwrap(name));
  bool done = succeeded(MlirOptMain(stream, std::move(buffer), *unwrap(registry), config));
  print(wrap(StringRef(result)), printed);
  return done;
}
}
