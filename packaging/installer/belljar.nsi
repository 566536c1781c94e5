; nsis.go defines VERSION, NUMBERS, AUTHORS and IMAGE, and writes files.nsh.
Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
ManifestSupportedOS Win10
SetCompressor zlib
AllowSkipFiles off
!finalize 'sh sign.sh "%1"' = 0
!uninstfinalize 'sh sign.sh "%1"' = 0

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include files.nsh

!define WINDOWS_KEY "Software\Microsoft\Windows\CurrentVersion"
!define KEY "${WINDOWS_KEY}\Uninstall\Belljar"
!define NEW "$INSTDIR\belljar.new"
!define OLD "$INSTDIR\belljar.old"

Name Belljar
OutFile installer.exe
InstallDir "$LOCALAPPDATA\Programs\Belljar"
InstallDirRegKey HKCU "${KEY}" InstallLocation
BrandingText "Belljar ${VERSION}"

VIProductVersion "${NUMBERS}"
VIAddVersionKey ProductName Belljar
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "Belljar's installer"
VIAddVersionKey CompanyName "${AUTHORS}"
VIAddVersionKey LegalCopyright "${AUTHORS}"

!define MUI_ICON belljar.ico
!define MUI_UNICON belljar.ico
!define MUI_WELCOMEFINISHPAGE_BITMAP panel.bmp
!define MUI_WELCOMEFINISHPAGE_BITMAP_STRETCH AspectFitHeight

!define MUI_WELCOMEPAGE_TITLE "Install Belljar"
!define MUI_WELCOMEPAGE_TEXT "Belljar gives an AI agent a desktop of its own, away from your files and accounts.$\n$\nIt is installed for you alone, and needs no network.$\n$\nIf you have Belljar already, your saved sandboxes and settings are kept."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TITLE "Belljar is installed"
!define MUI_FINISHPAGE_TEXT "You will find it in the Start menu. While it runs, its icon is near the clock."
!define MUI_FINISHPAGE_RUN "$INSTDIR\belljar-tray.exe"
!define MUI_FINISHPAGE_RUN_TEXT "Open Belljar now"
!insertmacro MUI_PAGE_FINISH

!define MUI_UNCONFIRMPAGE_TEXT_TOP "Belljar will stop, and be disconnected from your AI apps. As when you quit it, temporary sandboxes are deleted. You will be asked before anything else of yours is."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Unpack name
	!if "${name}" == "${IMAGE}"
		SetCompress off
	!endif
	File "files/${name}"
	SetCompress auto
!macroend

; Windows lets a running program be moved, but not overwritten.
!macro Replace name
	Push "${name}"
	Call Replace
!macroend

Function Replace
	Pop $0
	again:
	Rename "$INSTDIR\$0" "$R0\$0"
	ClearErrors
	Rename "${NEW}\$0" "$INSTDIR\$0"
	${If} ${Errors}
		MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$0 is in use, and cannot be replaced. Quit Belljar, then try again." /SD IDCANCEL IDRETRY again
		Abort "Belljar is only partly installed. Run this installer again."
	${EndIf}
FunctionEnd

!macro Remove name
	Delete "$INSTDIR\${name}"
!macroend

; The daemon goes on running, as stopping it would delete sandboxes.
Section
	; Nothing is replaced until all is unpacked.
	SetOutPath "${NEW}"
	!insertmacro EachFile Unpack
	WriteUninstaller "${NEW}\uninstall.exe"
	SetOutPath "$INSTDIR"

	; A daemon may still run from the folder of an upgrade before this one.
	CreateDirectory "${OLD}"
	GetTempFileName $R0 "${OLD}"
	Delete $R0
	CreateDirectory $R0
	!insertmacro EachFile Replace
	!insertmacro Replace uninstall.exe

	CreateShortcut "$SMPROGRAMS\Belljar.lnk" "$INSTDIR\belljar-tray.exe"
	WriteRegStr HKCU "${KEY}" DisplayName Belljar
	WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
	WriteRegStr HKCU "${KEY}" DisplayIcon "$INSTDIR\belljar-tray.exe"
	WriteRegStr HKCU "${KEY}" Publisher "${AUTHORS}"
	WriteRegStr HKCU "${KEY}" InstallLocation "$INSTDIR"
	WriteRegStr HKCU "${KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
	WriteRegStr HKCU "${KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
	WriteRegDWORD HKCU "${KEY}" NoModify 1
	WriteRegDWORD HKCU "${KEY}" NoRepair 1
	SectionGetSize 0 $0
	WriteRegDWORD HKCU "${KEY}" EstimatedSize $0

	; The new tray takes the old one's place, and offers to restart the daemon.
	nsExec::Exec '"$INSTDIR\belljar.exe" end-program belljar-tray.exe'
	Pop $0
	${If} $0 == 0
		Exec '"$INSTDIR\belljar-tray.exe"'
	${EndIf}
	RMDir /r "${OLD}"
	RMDir /r "${NEW}"
SectionEnd

Function .onInstFailed
	SetOutPath "$INSTDIR"
	RMDir /r "${NEW}"
FunctionEnd

!macro Belljar arguments
	nsExec::ExecToStack '"$INSTDIR\belljar.exe" ${arguments}'
	Pop $0
	Pop $1
!macroend

Section Uninstall
	StrCpy $R0 --keep-data
	${GetParameters} $0
	ClearErrors
	${GetOptions} $0 /DELETEDATA $1
	${IfNot} ${Errors}
	${OrIf} ${Cmd} 'MessageBox MB_YESNO|MB_ICONQUESTION|MB_DEFBUTTON2 "Delete your Belljar data too?$\n$\nThat is your saved sandboxes, changes that you have not reviewed, timelines, settings, secrets and keys. It cannot be undone.$\n$\nIf you choose No, they will be there when you install Belljar again." /SD IDNO IDYES'
		StrCpy $R0 --delete-data
	${EndIf}

	; It would start the daemon again.
	!insertmacro Belljar "end-program belljar-tray.exe"

	${If} ${FileExists} "$LOCALAPPDATA\belljar\setup.json"
	${AndIf} ${Cmd} 'MessageBox MB_YESNO|MB_ICONQUESTION "Take back the changes that Belljar made to Windows?$\n$\nIt turned on a feature, or let you control virtual machines. Windows will ask for permission. If you choose No, that stays as it is." /SD IDNO IDYES'
		!insertmacro Belljar "setup --undo --yes"
		${If} $0 != 0
			MessageBox MB_ICONEXCLAMATION "The changes to Windows stay.$\n$\n$1" /SD IDOK
		${EndIf}
	${EndIf}

	!insertmacro Belljar "uninstall $R0"
	${If} $0 != 0
	${AndIf} ${Cmd} 'MessageBox MB_YESNO|MB_ICONEXCLAMATION|MB_DEFBUTTON2 "Belljar could not tidy up after itself.$\n$\n$1$\nRemove the program anyway?" /SD IDNO IDNO'
		Abort "Belljar is still installed."
	${EndIf}
	; AI apps leave theirs running.
	!insertmacro Belljar "end-program belljar.exe belljar-task.exe"

	!insertmacro EachFile Remove
	!insertmacro Remove uninstall.exe
	RMDir /r "${OLD}"
	RMDir /r "${NEW}"
	RMDir "$INSTDIR"
	Delete "$SMPROGRAMS\Belljar.lnk"
	DeleteRegValue HKCU "${WINDOWS_KEY}\Run" Belljar
	DeleteRegValue HKCU "${WINDOWS_KEY}\RunOnce" "Belljar set-up"
	DeleteRegKey HKCU "${KEY}"
SectionEnd
