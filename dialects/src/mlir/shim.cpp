// What MLIR's C API lacks: named passes with options, mlir-opt's main loop, and the definitions of linalg's ops.

#include "mlir-c/Dialect/Linalg.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Debug/Counter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/Timing.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include <atomic>
#include <mutex>
// The dialect without its ops, whose classes take long to compile.
#include "mlir/Dialect/Linalg/IR/LinalgOpsDialect.h.inc"

using namespace mlir;
namespace cl = llvm::cl;

struct OptArguments {
  // The items of `assume` and of `skip` have commas between them.
  MlirStringRef input, output, architecture, assume, skip, baseline, writeBaseline;
  double timeout;
  bool approximate, validateEach, expectsDiagnostics;
};

enum class OptionKind : uint8_t { Text, Flag, List };

struct OptionName {
  MlirStringRef name, help;
  OptionKind kind;
};

// A pass that is written in Rust. It lives for ever, and its address is its identity.
struct Recipe {
  MlirStringRef argument, description;
  const OptionName *options;
  size_t optionCount;
  void (*addDialects)(const Recipe *, MlirDialectRegistry);
  void (*initialize)(const Recipe *);
  void (*finish)(const Recipe *);
  bool (*run)(const Recipe *, void *pass, void *host, MlirOperation, const MlirStringRef *values);
};

namespace {
// As on mlir-opt's command line, a pass on functions need not be nested by hand.
bool parseStep(StringRef text, OpPassManager &manager, raw_ostream &problems) {
  for (std::string spelling : {text.str(), ("func.func(" + text + ")").str()}) {
    OpPassManager parsed(manager.getOpAnchorName());
    if (succeeded(parsePassPipeline(spelling, parsed, spelling == text ? problems : llvm::nulls()))) {
      manager = std::move(parsed);
      return true;
    }
  }
  return false;
}

// A pass on an interface parses anywhere, and only a pass may ask another where it runs.
struct Scheduling : Pass {
  using Pass::canScheduleOn;
  static bool allows(Pass &pass, Operation *op) {
    bool (Pass::*ask)(RegisteredOperationName) const = &Scheduling::canScheduleOn;
    return !op->isRegistered() || (pass.*ask)(*op->getRegisteredInfo());
  }
};

struct RustPass : Pass {
  explicit RustPass(const Recipe *recipe) : Pass(TypeID::getFromOpaquePointer(recipe)), recipe(recipe) {
    for (const OptionName &option : ArrayRef(recipe->options, recipe->optionCount)) {
      StringRef name = unwrap(option.name);
      cl::desc help(unwrap(option.help));
      flags.emplace_back(option.kind == OptionKind::Flag ? new Option<bool>(*this, name, help) : nullptr);
      texts.emplace_back(option.kind == OptionKind::Text ? new Option<std::string>(*this, name, help) : nullptr);
      lists.emplace_back(option.kind == OptionKind::List ? new ListOption<std::string>(*this, name, help) : nullptr);
    }
    ++instances;
  }

  // MLIR tells a pass nothing else of the end of its pipeline.
  ~RustPass() override {
    if (--instances == 0 && !host)
      recipe->finish(recipe);
  }

  StringRef getName() const override { return getArgument(); }
  StringRef getArgument() const override { return unwrap(recipe->argument); }
  StringRef getDescription() const override { return unwrap(recipe->description); }
  bool canScheduleOn(RegisteredOperationName) const override { return true; }
  std::unique_ptr<Pass> clonePass() const override { return std::make_unique<RustPass>(recipe); }

  Option<std::string> *pipeline() const {
    auto found = llvm::find_if(texts, [](auto &text) { return text && text->getArgStr() == "pipeline"; });
    return found == texts.end() ? nullptr : found->get();
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    recipe->addDialects(recipe, wrap(&registry));
    // A step ends at the first comma at which it parses.
    std::string step;
    for (StringRef piece : llvm::split(pipeline() ? StringRef(pipeline()->getValue()) : "", ',')) {
      OpPassManager inner("builtin.module");
      step += (step.empty() ? "" : ",") + piece.str();
      if (parseStep(step, inner, llvm::nulls())) {
        inner.getDependentDialects(registry);
        step.clear();
      }
    }
  }

  LogicalResult initialize(MLIRContext *) override {
    if (!host)
      recipe->initialize(recipe);
    return success();
  }

  void runOnOperation() override {
    std::vector<std::string> spellings;
    for (auto [flag, text, list] : llvm::zip(flags, texts, lists))
      spellings.push_back(text ? text->getValue() : list ? llvm::join(**list, ",") : *flag ? "true" : "");
    auto values = llvm::map_to_vector(spellings, [](StringRef spelling) { return wrap(spelling); });
    if (!recipe->run(recipe, this, host, wrap(getOperation()), values.data()))
      signalPassFailure();
  }

  bool runInner(StringRef text) {
    OpPassManager inner(getOperation()->getName());
    std::string problem;
    llvm::raw_string_ostream stream(problem);
    bool isParsed = parseStep(text, inner, stream);
    auto fits = [&](Pass &pass) { return Scheduling::allows(pass, getOperation()); };
    if (isParsed && !llvm::all_of(inner.getPasses(), fits))
      isParsed = parseStep(("func.func(" + text + ")").str(), inner, stream);
    if (isParsed)
      return succeeded(runPipeline(inner, getOperation()));
    emitError(UnknownLoc::get(&getContext())) << "cannot run " << text << ": " << problem;
    return false;
  }

  const Recipe *recipe;
  // What runs the pipeline, if that is not a tool of the mlir-opt family.
  void *host = nullptr;
  std::vector<std::unique_ptr<Option<bool>>> flags;
  std::vector<std::unique_ptr<Option<std::string>>> texts;
  std::vector<std::unique_ptr<ListOption<std::string>>> lists;
  static inline std::atomic<size_t> instances;
};

// Fills the region of a named op as its definition does. It stays empty if the op is not defined for these types.
void buildBody(Operation *op, const linalg::LinalgDialect::RegionBuilderFunType &build) {
  Block &body = op->getRegion(0).emplaceBlock();
  for (Type type : op->getOperandTypes())
    body.addArgument(isa<VectorType>(type) ? type : getElementTypeOrSelf(type), op->getLoc());
  if (!llvm::all_of(body.getArgumentTypes(), [](Type type) { return type.isIntOrIndexOrFloat(); }))
    return;
  bool hasFailed = false;
  ImplicitLocOpBuilder builder = ImplicitLocOpBuilder::atBlockEnd(op->getLoc(), &body);
  build(builder, body, op->getAttrs(), [&] {
    hasFailed = true;
    InFlightDiagnostic unheard = emitError(op->getLoc());
    unheard.abandon();
    return unheard;
  });
  auto isWellTyped = [](Operation &inner) {
    unsigned count = inner.getNumOperands();
    return count < 2 || inner.getOperand(count - 1).getType() == inner.getOperand(count - 2).getType();
  };
  if (hasFailed || !llvm::all_of(body, isWellTyped))
    body.clear();
}
} // namespace

extern "C" {

// A structured op of linalg, made anew in `holder` from its name, types and attributes, with its indexing maps as `maps`.
// It has a body only if its name defines another than the original has. The original is only read: asking it for its maps
// would write them to it, or give those that it has memoized.
MlirOperation cgra_tv_define_structured(MlirOperation original, MlirBlock holder) {
  Operation *op = unwrap(original);
  if (!op->isRegistered() || op->getName().getDialectNamespace() != "linalg" || op->getNumRegions() != 1)
    return {nullptr};
  OperationState state(op->getLoc(), op->getName());
  for (Type type : op->getOperandTypes())
    state.addOperands(unwrap(holder)->addArgument(type, op->getLoc()));
  state.addTypes(op->getResultTypes());
  state.addAttributes(op->getAttrs());
  state.attributes.erase("linalg.memoized_indexing_maps");
  state.addRegion();
  Operation *made = Operation::create(state);
  unwrap(holder)->push_back(made);
  Attribute maps = unwrap(mlirLinalgGetIndexingMapsAttribute(wrap(made)));
  if (!maps)
    return {nullptr};
  if (auto build = static_cast<linalg::LinalgDialect *>(op->getDialect())->getRegionBuilder(op->getName().getStringRef())) {
    buildBody(made, build);
    Region &body = made->getRegion(0);
    if (OperationEquivalence::isRegionEquivalentTo(&body, &op->getRegion(0), OperationEquivalence::IgnoreLocations))
      body.front().erase();
  }
  made->setDiscardableAttr("maps", maps);
  return wrap(made);
}

// A part of a module may use symbols that it does not hold.
MlirModule cgra_tv_parse(MlirContext context, MlirStringRef name, MlirStringRef text, bool isPart) {
  std::string terminated = unwrap(text).str();
  auto module = parseSourceString<ModuleOp>(terminated, ParserConfig(unwrap(context), !isPart), unwrap(name));
  if (module && isPart && llvm::any_of(*module->getBody(), [](Operation &op) { return failed(verify(&op)); }))
    return wrap(ModuleOp());
  return wrap(module.release());
}

void cgra_tv_take_body(MlirOperation target, MlirModule source, bool takesLocation) {
  if (takesLocation)
    unwrap(target)->setLoc(unwrap(source).getLoc());
  unwrap(target)->getRegion(0).takeBody(unwrap(source).getBodyRegion());
  unwrap(target)->setAttrs(unwrap(source)->getAttrDictionary());
}

void cgra_tv_register_pass(const Recipe *recipe) {
  registerPass([=] { return std::unique_ptr<Pass>(new RustPass(recipe)); });
}

void cgra_tv_register_pipeline(MlirStringRef argument, MlirStringRef description, MlirStringRef passes) {
  PassPipelineRegistration<>(unwrap(argument), unwrap(description), [=](OpPassManager &manager) {
    if (failed(parsePassPipeline(unwrap(passes), manager)))
      llvm::report_fatal_error("a pipeline of cgra-tv names a pass that is not registered");
  });
}

// The pipeline holds only passes that are written in Rust. Each verifies the IR that it makes, as it parses it.
bool cgra_tv_run_hosted(MlirOperation module, MlirStringRef pipeline, void *host) {
  PassManager manager(unwrap(module)->getName());
  manager.enableVerifier(false);
  if (failed(parsePassPipeline(unwrap(pipeline), manager)))
    return false;
  for (Pass &pass : manager.getPasses())
    static_cast<RustPass &>(pass).host = host;
  return succeeded(manager.run(unwrap(module)));
}

bool cgra_tv_run_inner(void *pass, MlirStringRef pipeline) {
  return static_cast<RustPass *>(pass)->runInner(unwrap(pipeline));
}

// mlir-opt's loop makes its own contexts, so each dialect is loaded when one first asks for it.
void cgra_tv_register_dialect(MlirDialectRegistry registry, MlirStringRef name, void (*load)(MlirContext, MlirStringRef)) {
  // Several registries may be joined, and must then agree on a dialect's identity.
  static std::mutex lock;
  static llvm::StringMap<SelfOwningTypeID> identities;
  std::lock_guard<std::mutex> held(lock);
  unwrap(registry)->insert(identities[unwrap(name)], unwrap(name), [=](MLIRContext *context) {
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
  static cl::opt<double> timeout("timeout", cl::desc("Seconds for each function at each step"), cl::init(result->timeout), cl::cat(ours));
  static cl::opt<bool> approximate("approximate", cl::desc("Use tables for float divide, exp and sqrt"), cl::cat(ours));
  static cl::opt<bool> validateEach("validate-each", cl::desc("Validate after each pass"), cl::cat(ours));
  static cl::list<std::string> assume("assume", cl::desc("Grant noalias, reassociation, small-indices or a formula"),
                                      cl::value_desc("what"), cl::cat(ours));
  static cl::list<std::string> skip("skip", cl::desc("Let this pass or stage go unchecked"), cl::value_desc("pass"),
                                    cl::cat(ours));
  static cl::opt<std::string> baseline("baseline", cl::desc("Accept the unknown and bounded checks that it lists"),
                                       cl::value_desc("file"), cl::cat(ours));
  static cl::opt<std::string> writeBaseline("write-baseline", cl::desc("Write such a file for this run"),
                                            cl::value_desc("file"), cl::cat(ours));
  MlirOptMainConfig::registerCLOptions(*unwrap(registry));
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  tracing::DebugCounter::registerCLOptions();
  if (!cl::ParseCommandLineOptions(count, words, "mlir-opt with cgra-tv's lowerings and validators\n", &llvm::errs()))
    return false;
  bool expectsDiagnostics = MlirOptMainConfig::createFromCLOptions().shouldVerifyDiagnostics();
  static const std::string assumed = llvm::join(assume, ","), skipped = llvm::join(skip, ",");
  *result = {wrap(StringRef(input)), wrap(StringRef(output)), wrap(StringRef(architecture)),
             wrap(StringRef(assumed)), wrap(StringRef(skipped)), wrap(StringRef(baseline)), wrap(StringRef(writeBaseline)),
             timeout, approximate, validateEach, expectsDiagnostics};
  return true;
}

// With `each`, the whole pipeline becomes that pass's option.
bool cgra_tv_run_opt(MlirDialectRegistry registry, MlirStringRef name, MlirStringRef text, const Recipe *each,
                     MlirStringCallback print, void *printed) {
  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  MlirOptMainConfig config = given;
  if (each)
    config.setPassPipelineSetupFn([&](PassManager &manager) {
      if (failed(given.setupPassPipeline(manager)))
        return failure();
      std::string pipeline;
      llvm::raw_string_ostream stream(pipeline);
      llvm::interleave(manager.getPasses(), stream, [&](Pass &pass) { pass.printAsTextualPipeline(stream); }, ",");
      manager.clear();
      auto pass = std::make_unique<RustPass>(each);
      *pass->pipeline() = pipeline;
      if (!pipeline.empty())
        manager.addPass(std::move(pass));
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
