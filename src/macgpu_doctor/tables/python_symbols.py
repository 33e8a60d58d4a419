"""Which Python added each symbol of its C API. scripts/python_symbols.py writes this."""

from __future__ import absolute_import, unicode_literals

_ADDED = {
    "3.5.2": """
        _PyAIterWrapper_New _PyAIterWrapper_Type _PyCode_ConstantKey _PyGen_yf _PyThreadState_UncheckedGet
    """,
    "3.6": """
        PyAsyncGen_ClearFreeLists PyAsyncGen_Fini PyAsyncGen_New PyAsyncGen_Type PyErr_ResourceWarning
        PyErr_SetImportErrorSubclass PyExc_ModuleNotFoundError PyOS_FSPath Py_FileSystemDefaultEncodeErrors
        Py_FinalizeEx _PyArg_Fini _PyArg_ParseStack _PyArg_ParseStack_SizeT _PyArg_ParseTupleAndKeywordsFast
        _PyArg_ParseTupleAndKeywordsFast_SizeT _PyArg_VaParseTupleAndKeywordsFast
        _PyArg_VaParseTupleAndKeywordsFast_SizeT _PyAsyncGenASend_Type _PyAsyncGenAThrow_Type
        _PyAsyncGenValueWrapperNew _PyAsyncGenWrappedValue_Type _PyBytesWriter_Alloc _PyBytesWriter_Dealloc
        _PyBytesWriter_Finish _PyBytesWriter_Init _PyBytesWriter_Prepare _PyBytesWriter_Resize
        _PyBytesWriter_WriteBytes _PyBytes_DecodeEscape _PyBytes_FormatEx _PyBytes_FromHex
        _PyCFunction_FastCallDict _PyCFunction_FastCallKeywords _PyCode_GetExtra _PyCode_SetExtra
        _PyDict_MergeEx _PyErr_FormatFromCause _PyEval_EvalFrameDefault _PyEval_GetAsyncGenFinalizer
        _PyEval_GetAsyncGenFirstiter _PyEval_RequestCodeExtraIndex _PyEval_SetAsyncGenFinalizer
        _PyEval_SetAsyncGenFirstiter _PyFloat_Pack2 _PyFloat_Unpack2 _PyFunction_FastCallDict
        _PyFunction_FastCallKeywords _PyGC_CollectIfEnabled _PyGILState_Fini
        _PyGILState_GetInterpreterStateUnsafe _PyGILState_Init _PyGILState_check_enabled
        _PyGen_SetStopIterationValue _PyLong_FormatBytesWriter _PyMem_PymallocEnabled _PyMem_SetupAllocators
        _PyOS_URandomNonblock _PyObject_Call_Prepend _PyObject_FastCallDict _PyObject_FastCallKeywords
        _PyStack_AsDict _PyStack_AsTuple _PyStack_UnpackDict _PyTime_gmtime _PyTime_localtime
        _PyTraceMalloc_GetTraceback _PyTraceMalloc_Track _PyTraceMalloc_Untrack
        _PyUnicodeWriter_PrepareKindInternal _PyUnicode_DecodeUnicodeEscape _PyUnicode_EQ
        _PyUnicode_EqualToASCIIId _PyUnicode_EqualToASCIIString _PyUnicode_JoinArray _Py_AnnAssign
        _Py_Constant _Py_DumpASCII _Py_DumpDecimal _Py_DumpHexadecimal _Py_FormattedValue _Py_JoinedStr
        _Py_bytes_contains _Py_bytes_count _Py_bytes_endswith _Py_bytes_find _Py_bytes_index _Py_bytes_rfind
        _Py_bytes_rindex _Py_bytes_startswith _Py_center__doc__ _Py_count__doc__ _Py_endswith__doc__
        _Py_expandtabs__doc__ _Py_find__doc__ _Py_freegrammar _Py_index__doc__ _Py_ljust__doc__
        _Py_rfind__doc__ _Py_rindex__doc__ _Py_rjust__doc__ _Py_startswith__doc__
        _Py_string_to_number_with_underscores _Py_zfill__doc__
    """,
    "3.6.1": """
        PySlice_AdjustIndices PySlice_Unpack _PyDict_DelItemIf _PyDict_Pop_KnownHash _Py_gitidentifier
        _Py_gitversion
    """,
    "3.7": """
        PyContextToken_Type PyContextVar_Get PyContextVar_New PyContextVar_Reset PyContextVar_Set
        PyContextVar_Type PyContext_ClearFreeList PyContext_Copy PyContext_CopyCurrent PyContext_Enter
        PyContext_Exit PyContext_New PyContext_Type PyImport_GetModule PyInit__imp PyInterpreterState_GetID
        PyInterpreterState_Main PyOS_AfterFork_Child PyOS_AfterFork_Parent PyOS_BeforeFork PyThread_tss_alloc
        PyThread_tss_create PyThread_tss_delete PyThread_tss_free PyThread_tss_get PyThread_tss_is_created
        PyThread_tss_set PyTraceMalloc_Track PyTraceMalloc_Untrack Py_UTF8Mode _PyAST_ExprAsUnicode
        _PyAST_Optimize _PyArg_ParseStackAndKeywords _PyArg_ParseStackAndKeywords_SizeT _PyArg_UnpackStack
        _PyContext_NewHamtForTests _PyCoreConfig_Clear _PyCoreConfig_Copy _PyCoreConfig_Read
        _PyErr_GetTopmostException _PyErr_WarnUnawaitedCoroutine _PyEval_EvalCodeWithName
        _PyEval_GetCoroutineOriginTrackingDepth _PyEval_SetCoroutineOriginTrackingDepth _PyEval_SignalReceived
        _PyEval_SliceIndexNotNone _PyFrame_New_NoTrack _PyImport_AddModuleObject
        _PyImport_FindExtensionObjectEx _PyImport_Fini2 _PyImport_GetModuleId _PyImport_IsInitialized
        _PyImport_SetModule _PyImport_SetModuleString _PyLong_One _PyLong_Zero _PyMainInterpreterConfig_Clear
        _PyMainInterpreterConfig_Copy _PyMainInterpreterConfig_Read _PyMem_GetAllocatorsName _PyMem_RawWcsdup
        _PyMem_SetDefaultAllocator _PyMethodDef_RawFastCallDict _PyMethodDef_RawFastCallKeywords
        _PyMethodDescr_FastCallKeywords _PyModule_CreateInitialized _PyObject_FastCall_Prepend
        _PyObject_HasFastCall _PyObject_LookupAttr _PyObject_LookupAttrId _PyPathConfig_ComputeArgv0
        _PyPathConfig_Init _PyRuntime _PySignal_AfterFork _PyStack_AsTupleSlice _PySys_AddWarnOptionWithError
        _PySys_AddXOptionWithError _PySys_BeginInit _PySys_EndInit _PyTime_FromNanosecondsObject
        _PyTime_FromTimespec _PyTime_FromTimeval _PyTime_GetPerfCounter _PyTime_GetPerfCounterWithInfo
        _PyTime_MulDiv _PyType_Name _PyUnicode_AsUnicode _Py_CoerceLegacyLocale _Py_DecodeLocaleEx
        _Py_DecodeUTF8Ex _Py_DecodeUTF8_surrogateescape _Py_EncodeLocaleEx _Py_EncodeLocaleRaw
        _Py_EncodeUTF8Ex _Py_FatalInitError _Py_FindEnvConfigValue _Py_GetLocaleconvNumeric
        _Py_HashRandomization_Fini _Py_HashRandomization_Init _Py_InitializeCore _Py_InitializeMainInterpreter
        _Py_IsCoreInitialized _Py_IsFinalizing _Py_LegacyLocaleDetected _Py_ReadHashSeed _Py_SetLocaleFromEnv
        _Py_UnixMain _Py_VaBuildStack _Py_VaBuildStack_SizeT _Py_bytes_isascii _Py_convert_optional_to_ssize_t
        _Py_isascii__doc__ _Py_set_inheritable_async_safe
    """,
    "3.8": """
        PyCode_NewWithPosOnlyArgs PyCompile_OpcodeStackEffectWithJump PyConfig_Clear
        PyConfig_InitIsolatedConfig PyConfig_InitPythonConfig PyConfig_Read PyConfig_SetArgv
        PyConfig_SetBytesArgv PyConfig_SetBytesString PyConfig_SetString PyConfig_SetWideStringList
        PyDictRevIterItem_Type PyDictRevIterKey_Type PyDictRevIterValue_Type PyExceptionClass_Name
        PyFile_OpenCode PyFile_OpenCodeObject PyFile_SetOpenCodeHook PyIndex_Check PyInterpreterState_GetDict
        PyIter_Check PyPickleBuffer_FromObject PyPickleBuffer_GetBuffer PyPickleBuffer_Release
        PyPickleBuffer_Type PyPreConfig_InitIsolatedConfig PyPreConfig_InitPythonConfig PyStatus_Error
        PyStatus_Exception PyStatus_Exit PyStatus_IsError PyStatus_IsExit PyStatus_NoMemory PyStatus_Ok
        PySys_AddAuditHook PySys_Audit PyThread_get_thread_native_id PyVectorcall_Call PyWideStringList_Append
        PyWideStringList_Insert Py_BytesMain Py_ExitStatusException Py_InitializeFromConfig Py_PreInitialize
        Py_PreInitializeFromArgs Py_PreInitializeFromBytesArgs Py_RunMain _PyAST_GetDocString
        _PyArg_BadArgument _PyArg_CheckPositional _PyArg_UnpackKeywords _PyCrossInterpreterData_Lookup
        _PyCrossInterpreterData_NewObject _PyCrossInterpreterData_RegisterClass
        _PyCrossInterpreterData_Release _PyDict_GetItemStringWithError _PyErr_CheckSignals
        _PyErr_WriteUnraisableMsg _PyEval_GetBuiltinId _PyFunction_Vectorcall _PyInterpreterID_LookUp
        _PyInterpreterID_New _PyInterpreterID_Type _PyInterpreterState_Get _PyInterpreterState_GetIDObject
        _PyInterpreterState_GetMainModule _PyInterpreterState_RequireIDRef _PyInterpreterState_RequiresIDRef
        _PyLong_FromNbIndexOrNbInt _PyLong_Lshift _PyLong_Rshift _PyLong_Size_t_Converter
        _PyLong_UnsignedInt_Converter _PyLong_UnsignedLongLong_Converter _PyLong_UnsignedLong_Converter
        _PyLong_UnsignedShort_Converter _PyMem_GetCurrentAllocatorName _PyModuleSpec_IsInitializing
        _PyNode_FinalizeEndPos _PyObject_AssertFailed _PyObject_CheckConsistency
        _PyObject_CheckCrossInterpreterData _PyObject_GetCrossInterpreterData _PyObject_IsFreed
        _PyObject_MakeTpCall _PyPathConfig_Calculate _PyTraceMalloc_NewReference _PyUnicode_CheckConsistency
        _Py_FunctionType _Py_GetErrorHandler _Py_InitializeMain _Py_NamedExpr _Py_SetProgramFullPath
        _Py_SourceAsString _Py_SymtableStringObjectFlags _Py_TypeIgnore _Py_strhex_bytes_with_sep
        _Py_strhex_with_sep _Py_tracemalloc_config
    """,
    "3.9": """
        PyBuffer_SizeFromFormat PyCMethod_New PyCMethod_Type PyFrame_GetBack PyFrame_GetCode
        PyInterpreterState_Get PyModule_AddType PyObject_CallNoArgs PyObject_CheckBuffer
        PyObject_GC_IsFinalized PyObject_GC_IsTracked PyObject_GET_WEAKREFS_LISTPTR PyObject_IS_GC
        PyObject_VectorcallDict PyObject_VectorcallMethod PyThreadState_GetFrame PyThreadState_GetID
        PyThreadState_GetInterpreter PyType_FromModuleAndSpec PyType_GetModule PyType_GetModuleState
        Py_EnterRecursiveCall Py_GenericAlias Py_GenericAliasType Py_GetArgcArgv Py_LeaveRecursiveCall
        _PyArg_NoKwnames _PyErr_GetExcInfo _PyEval_SetProfile _PyEval_SetTrace _PyInterpreterState_GetConfig
        _PyInterpreterState_GetEvalFrameFunc _PyInterpreterState_SetEvalFrameFunc _PyObject_FunctionStr
        _PyObject_GetMethod _PyThreadState_GetDict _PyThread_at_fork_reinit _PyTrash_begin _PyTrash_end
        _PyUnicode_ScanIdentifier _Py_FatalErrorFormat _Py_FatalErrorFunc _Py_GetConfig _Py_HashPointerRaw
        _Py_NewInterpreter _Py_NewReference _Py_abspath _Py_bit_length _Py_isabs
    """,
    "3.10": """
        PyAIter_Check PyCodec_Unregister PyDescr_IsData PyErr_RangedSyntaxLocationObject PyErr_SetInterruptEx
        PyExc_EncodingWarning PyGC_Disable PyGC_Enable PyGC_IsEnabled PyIter_Send PyModule_AddObjectRef
        PyObject_GetAIter Py_FrozenMain Py_Is Py_IsFalse Py_IsNone Py_IsTrue Py_NewRef Py_XNewRef
        _PyDict_ContainsId _PyDict_Contains_KnownHash _PyInterpreterState_GetConfigCopy
        _PyInterpreterState_SetConfig _PyLong_FileDescriptor_Converter _PyNumber_Index _PyRun_AnyFileObject
        _PyRun_InteractiveLoopObject _PyRun_SimpleFileObject _PyThread_CurrentExceptions _PyTrash_cond
        _PyType_GetModuleByDef _PyUnicode_WideCharString_Converter _PyUnicode_WideCharString_Opt_Converter
        _Py_DecRef _Py_FdIsInteractive _Py_GetLocaleEncoding _Py_IncRef
    """,
    "3.11": """
        PyCode_Addr2Location PyCode_GetCellvars PyCode_GetCode PyCode_GetFreevars PyCode_GetVarnames
        PyErr_GetHandledException PyErr_SetHandledException PyExc_BaseExceptionGroup PyFloat_Pack2
        PyFloat_Pack4 PyFloat_Pack8 PyFloat_Unpack2 PyFloat_Unpack4 PyFloat_Unpack8 PyFrame_GetBuiltins
        PyFrame_GetGenerator PyFrame_GetGlobals PyFrame_GetLasti PyFrame_GetLocals PyObject_CallOneArg
        PyObject_Vectorcall PyThreadState_EnterTracing PyThreadState_LeaveTracing PyType_GetModuleByDef
        PyType_GetName PyType_GetQualName PyType_SUPPORTS_WEAKREFS PyVectorcall_Function Py_GETENV Py_Version
        _PyArg_UnpackKeywordsWithVararg _PyDeadline_Get _PyDeadline_Init _PyDict_GetItemWithError
        _PyErr_GetHandledException _PyErr_ProgramDecodedTextObject _PyErr_SetHandledException
        _PyEval_GetBuiltin _PyFrame_IsEntryFrame _PyImport_GetModuleAttr _PyImport_GetModuleAttrString
        _PyObject_CallMethod _PyObject_FastCall _PyObject_GetState _PyObject_LookupSpecialId _PySys_GetAttr
        _PyTime_Add _PyTime_AsNanoseconds _PyTime_AsTimespec_clamp _PyTime_AsTimeval_clamp
        _PyUnicode_DecodeRawUnicodeEscapeStateful _PyUnicode_DecodeUnicodeEscapeInternal
        _PyUnicode_DecodeUnicodeEscapeStateful _PyUnicode_Equal
    """,
    "3.12": """
        PyCode_AddWatcher PyCode_ClearWatcher PyDict_AddWatcher PyDict_ClearWatcher PyDict_Unwatch
        PyDict_Watch PyErr_DisplayException PyErr_GetRaisedException PyErr_SetRaisedException
        PyEval_SetProfileAllThreads PyEval_SetTraceAllThreads PyException_GetArgs PyException_SetArgs
        PyFrame_GetVar PyFrame_GetVarString PyFunction_AddWatcher PyFunction_ClearWatcher
        PyFunction_SetVectorcall PyGen_GetCode PyObject_GetItemData PyObject_GetTypeData PyType_AddWatcher
        PyType_ClearWatcher PyType_FromMetaclass PyType_GetDict PyType_GetTypeDataSize PyType_Unwatch
        PyType_Watch PyUnstable_Code_GetExtra PyUnstable_Code_New PyUnstable_Code_NewWithPosOnlyArgs
        PyUnstable_Code_SetExtra PyUnstable_Eval_RequestCodeExtraIndex PyUnstable_Exc_PrepReraiseStar
        PyUnstable_GC_VisitObjects PyUnstable_InterpreterFrame_GetCode PyUnstable_InterpreterFrame_GetLasti
        PyUnstable_InterpreterFrame_GetLine PyUnstable_Long_CompactValue PyUnstable_Long_IsCompact
        PyUnstable_Object_GC_NewWithExtraData PyUnstable_PerfMapState_Fini PyUnstable_PerfMapState_Init
        PyUnstable_Type_AssignVersionTag PyUnstable_WritePerfMapEntry PyVectorcall_NARGS
        Py_NewInterpreterFromConfig _PyCrossInterpreterData_Clear _PyCrossInterpreterData_Init
        _PyCrossInterpreterData_InitWithSize _PyCrossInterpreterData_UnregisterClass _PyErr_ChainExceptions1
        _PyErr_SetFromPyStatus _PyEval_MakePendingCalls _PyException_AddNote _PyInterpreterState_HasFeature
        _PyLong_FromDigits _PyModule_Add _PyObject_ClearManagedDict _PyObject_VisitManagedDict
        _PyThreadState_New _PyTime_FromMicrosecondsClamp _PyTraceMalloc_ClearTraces _PyTraceMalloc_GetMemory
        _PyTraceMalloc_GetObjectTraceback _PyTraceMalloc_GetTracebackLimit _PyTraceMalloc_GetTracedMemory
        _PyTraceMalloc_GetTraces _PyTraceMalloc_Init _PyTraceMalloc_IsTracing _PyTraceMalloc_ResetPeak
        _PyTraceMalloc_Start _PyTraceMalloc_Stop _Py_AtExit _Py_IsInterpreterFinalizing
        _Py_NewReferenceNoTotal _Py_UniversalNewlineFgetsWithSize
    """,
    "3.13": """
        PyCriticalSection2_Begin PyCriticalSection2_End PyCriticalSection_Begin PyCriticalSection_End
        PyDict_ContainsString PyDict_GetItemRef PyDict_GetItemStringRef PyDict_Pop PyDict_PopString
        PyDict_SetDefaultRef PyErr_FormatUnraisable PyEval_GetFrameBuiltins PyEval_GetFrameGlobals
        PyEval_GetFrameLocals PyExc_PythonFinalizationError PyFrameLocalsProxy_Type PyImport_AddModuleRef
        PyList_Clear PyList_Extend PyList_GetItemRef PyLong_AsInt PyLong_AsNativeBytes PyLong_FromNativeBytes
        PyLong_FromUnsignedNativeBytes PyMapping_GetOptionalItem PyMapping_GetOptionalItemString
        PyMapping_HasKeyStringWithError PyMapping_HasKeyWithError PyModule_Add PyMonitoring_EnterScope
        PyMonitoring_ExitScope PyMutex_Lock PyMutex_Unlock PyObject_ClearManagedDict PyObject_DelAttr
        PyObject_DelAttrString PyObject_GenericHash PyObject_GetOptionalAttr PyObject_GetOptionalAttrString
        PyObject_HasAttrStringWithError PyObject_HasAttrWithError PyObject_VisitManagedDict
        PyRefTracer_GetTracer PyRefTracer_SetTracer PySys_AuditTuple PyThreadState_GetUnchecked
        PyTime_AsSecondsDouble PyTime_Monotonic PyTime_MonotonicRaw PyTime_PerfCounter PyTime_PerfCounterRaw
        PyTime_Time PyTime_TimeRaw PyType_GetFullyQualifiedName PyType_GetModuleName PyUnicode_EqualToUTF8
        PyUnicode_EqualToUTF8AndSize PyUnstable_AtExit PyUnstable_CopyPerfMapFile PyUnstable_ExecutableKinds
        PyUnstable_InterpreterState_GetMainModule PyUnstable_Object_ClearWeakRefsNoCallbacks
        PyUnstable_PerfTrampoline_CompileCode PyUnstable_PerfTrampoline_SetPersistAfterFork PyWeakref_GetRef
        Py_GetConstant Py_GetConstantBorrowed Py_HashPointer Py_IsFinalizing _PyCriticalSection_Resume
        _PyMonitoring_FireBranchEvent _PyMonitoring_FireCRaiseEvent _PyMonitoring_FireCReturnEvent
        _PyMonitoring_FireCallEvent _PyMonitoring_FireExceptionHandledEvent _PyMonitoring_FireJumpEvent
        _PyMonitoring_FireLineEvent _PyMonitoring_FirePyResumeEvent _PyMonitoring_FirePyReturnEvent
        _PyMonitoring_FirePyStartEvent _PyMonitoring_FirePyThrowEvent _PyMonitoring_FirePyUnwindEvent
        _PyMonitoring_FirePyYieldEvent _PyMonitoring_FireRaiseEvent _PyMonitoring_FireReraiseEvent
        _PyMonitoring_FireStopIterationEvent _PyObject_SetManagedDict _PyType_LookupRef _Py_ResurrectReference
        _Py_SetRefcnt
    """,
}


def python_release(symbol):
    # type: (str) -> str
    """Such as 3.6.1 for dyld's _PySlice_Unpack. Empty for a symbol that is older, or is not Python's."""
    return next((release for release, names in _ADDED.items() if symbol[1:] in names.split()), "")
