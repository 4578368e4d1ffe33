package dates

import (
	"strings"
	"time"
)

// zones gives minutes east of UTC. The North American names are RFC 822's, so
// CST is Chicago's. Other names with two meanings, such as IST, BST and AST,
// are left out on purpose.
var zones = map[string]int{
	"z": 0, "ut": 0, "utc": 0, "gmt": 0,
	"est": -300, "edt": -240, "cst": -360, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480, "pdt": -420,
	"akst": -540, "akdt": -480, "hst": -600, "adt": -180, "nst": -210, "ndt": -150, "brt": -180, "brst": -120, "art": -180,
	"wet": 0, "west": 60, "cet": 60, "cest": 120, "mez": 60, "mesz": 120, "eet": 120, "eest": 180, "msk": 180, "trt": 180,
	"wat": 60, "cat": 120, "sast": 120, "eat": 180, "idt": 180, "pkt": 300, "npt": 345,
	"ict": 420, "wib": 420, "wita": 480, "wit": 540, "hkt": 480, "sgt": 480, "myt": 480, "pht": 480,
	"jst": 540, "kst": 540,
	"awst": 480, "acst": 570, "acdt": 630, "aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780,
}

// months holds English, German, French, Spanish, Italian, Portuguese and Dutch names.
var months = func() map[string]time.Month {
	m := map[string]time.Month{}
	for i, names := range []string{
		"jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
		"feb february februar févr fév février febrero febbraio fev fevereiro februari",
		"mar march mär märz mrz mars marzo março mrt maart",
		"apr april avr avril abr abril aprile",
		"may mai mayo mag maggio maio mei",
		"jun june juni juin junio giu giugno junho",
		"jul july juli juil juillet julio lug luglio julho",
		"aug august août ago agosto augustus",
		"sep sept september septembre septiembre set settembre setembro",
		"oct october okt oktober octobre octubre ott ottobre out outubro",
		"nov november novembre noviembre novembro",
		"dec december dez dezember déc décembre dic diciembre dicembre dezembro",
	} {
		for name := range strings.FieldsSeq(names) {
			m[name] = time.Month(i + 1)
		}
	}
	return m
}()

// fillers are words between the parts of a date that carry no meaning.
var fillers = map[string]bool{
	"st": true, "nd": true, "rd": true, "th": true, "of": true, "at": true, "de": true, "um": true, "à": true,
	"年": true, "月": true, "日": true,
}
