<?xml version = "1.0" encoding="UTF-8" standalone="yes"?>
<CPLEXSolution version="1.2">
 <header
   problemName="plants-pulp.lp"
   objectiveValue="36"
   solutionTypeValue="1"
   solutionTypeString="basic"
   solutionStatusValue="1"
   solutionStatusString="optimal"
   solutionMethodString="dual"
   primalFeasible="1"
   dualFeasible="1"
   simplexIterations="1"
   writeLevel="1"/>
 <quality
   epRHS="9.9999999999999995e-07"
   epOpt="9.9999999999999995e-07"
   maxPrimalInfeas="0"
   maxDualInfeas="0"
   maxPrimalResidual="0"
   maxDualResidual="0"
   maxX="6"
   maxPi="1.5"
   maxSlack="2"
   maxRedCost="0"
   kappa="6.904761904761906"/>
 <linearConstraints>
  <constraint name="one" index="0" status="BS" slack="2" dual="-0"/>
  <constraint name="three" index="1" status="LL" slack="0" dual="1"/>
  <constraint name="two" index="2" status="LL" slack="0" dual="1.5"/>
 </linearConstraints>
 <variables>
  <variable name="a" index="0" status="BS" value="2" reducedCost="0"/>
  <variable name="b" index="1" status="BS" value="6" reducedCost="0"/>
 </variables>
</CPLEXSolution>
